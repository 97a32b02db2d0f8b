"""`tb_nan_plugin.jax.Monitor`: `monitor.jit` records an unchanged training step."""

import functools
from collections.abc import Callable
from types import TracebackType
from typing import TYPE_CHECKING, Any

from tb_nan_plugin.diagnosis.verdict import Verdict
from tb_nan_plugin.recording.jax.function import MonitoredFunction
from tb_nan_plugin.recording.jax.session import Session
from tb_nan_plugin.recording.messages import complain
from tb_nan_plugin.recording.policy import launched, trainings
from tb_nan_plugin.recording.policy.options import Keywords, Path, check_options, takes_options

if TYPE_CHECKING:
    from typing_extensions import Unpack


@takes_options
class Monitor:
    """Records each call of a function from `jit`, to `<log_dir>/numerics`, until it is closed.

    A call does not wait for its step. That is read when the next call begins, or at the close. A
    failure reaches the log within seconds all the same. Under "raise", a function that donates its
    state raises from its next call.

    Args:
        log_dir: The run's folder.
    """

    def __init__(
        self,
        log_dir: Path,
        **options: "Unpack[Keywords]",
    ) -> None:
        checked = check_options(log_dir, options)
        launched.announce(checked)
        trainings.take_over(checked.folder, (), self.close)
        self._session = Session(checked)

    @property
    def should_stop(self) -> bool:
        """True once a step has failed under "stop" or "raise".

        Where an option may stop training, it waits for the latest step.
        """
        if self._session.options.votes:
            self._session.settle()
        return self._session.recorder.should_stop

    @property
    def verdict(self) -> Verdict:
        """On all the steps so far, which are then on the disk too."""
        return self._session.recorder.verdict()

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
