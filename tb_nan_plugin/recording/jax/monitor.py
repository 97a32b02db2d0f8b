"""`tb_nan_plugin.jax.Monitor`: `monitor.jit` records an unchanged training step."""

import functools
from collections.abc import Callable
from types import TracebackType
from typing import Any

from tb_nan_plugin.recording.jax.function import MonitoredFunction
from tb_nan_plugin.recording.jax.session import Session
from tb_nan_plugin.recording.messages import complain
from tb_nan_plugin.recording.options import (
    Detail,
    OnFailure,
    OnSpike,
    Path,
    Patterns,
    check_options,
)


class Monitor:
    """Records each call of a function from `jit`, to `<log_dir>/numerics`, until it is closed.

    A call does not wait for its step. That is read when the next call begins, or at the close. A
    failure reaches the log within seconds all the same.

    Args:
        log_dir: The run's folder.
        on_failure: At the first failing step the verdict is printed. "warn" trains on. The others
            give the state back as it was: "skip" trains on, "stop" sets `should_stop`, and "raise"
            raises `NumericsError`: from the call itself, or from the next if it donates.
        on_spike: "warn" reports a spike of the loss or the gradients, and "skip" holds its update
            back. "stop" and "raise" act at a `spike` or a `loss_divergence` warning.
        detail: "full" records every layer in every step, and "sampled" in every 50th and in those
            that fail or spike. "auto" is "full" on a CPU and "sampled" on an accelerator. "light"
            records only the loss, the logits and the global norms.
        replay: Whether to run a failing step again, to name the op, its line and the batch rows.
        capture_dir: Where to save the failing batch and the state before it.
        include: Regular expressions. Only the layers whose paths match get rows of their own.
        exclude: Regular expressions. The layers whose paths match get no rows of their own.
    """

    def __init__(
        self,
        log_dir: Path,
        *,
        on_failure: OnFailure = "warn",
        on_spike: OnSpike = "warn",
        detail: Detail = "auto",
        replay: bool = True,
        capture_dir: Path | None = None,
        include: Patterns = None,
        exclude: Patterns = None,
    ) -> None:
        options = check_options(
            log_dir,
            on_failure=on_failure,
            on_spike=on_spike,
            detail=detail,
            replay=replay,
            capture_dir=capture_dir,
            include=include,
            exclude=exclude,
        )
        self._session = Session(options)

    @property
    def should_stop(self) -> bool:
        """True once a step has failed under "stop" or "raise".

        Where an option may stop training, it waits for the latest step.
        """
        if self._session.options.votes:
            self._session.settle()
        return self._session.recorder.should_stop

    def jit(self, fun: Callable[..., Any] | None = None, /, **options: Any) -> Any:
        """Stands in for `jax.jit`, `nnx.jit` and `eqx.filter_jit`, and takes their arguments.

        `state_argnums` or `state_argnames` name the arguments that are the state, where that
        cannot be told from the step. A function that takes no gradient is an evaluation.
        """
        if fun is None:
            return functools.partial(self.jit, **options)
        return MonitoredFunction(self._session, fun, options)

    def close(self) -> None:
        """Writes what is left. The functions still work afterwards, and record nothing."""
        self.__exit__(None, None, None)

    def __enter__(self) -> "Monitor":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        if self._session.is_open and not self._session.has_run and error is None:
            complain(
                "The Monitor closed without having seen a step. Compile the step with monitor.jit, "
                "in place of jax.jit."
            )
        self._session.close(error)
