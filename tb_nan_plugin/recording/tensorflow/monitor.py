"""`tb_nan_plugin.Monitor`: one line records every layer of a custom training loop."""

import contextlib
from collections.abc import Callable, Iterator
from types import TracebackType
from typing import TYPE_CHECKING, Any

from tb_nan_plugin.diagnosis.verdict import Verdict
from tb_nan_plugin.recording.faults import Faults
from tb_nan_plugin.recording.keras_objects.saves import hearing_saves
from tb_nan_plugin.recording.messages import complain
from tb_nan_plugin.recording.policy import launched, trainings
from tb_nan_plugin.recording.policy.options import Keywords, Path, check_options, takes_options
from tb_nan_plugin.recording.tensorflow.base import keras_private
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import (
    Function,
    tf,
    with_signature_of,
)
from tb_nan_plugin.recording.tensorflow.eager_step import eager_step
from tb_nan_plugin.recording.tensorflow.ran import Ran
from tb_nan_plugin.recording.tensorflow.session import UNRECORDED, Session
from tb_nan_plugin.recording.tensorflow.step.tracer import batch_of
from tb_nan_plugin.recording.tensorflow.step_function import StepFunction
from tb_nan_plugin.recording.tensorflow.tracing.trace import Scope, active

if TYPE_CHECKING:
    from typing_extensions import Unpack

_BLOCK = "monitor.step"
_NO_REPLAY = "the block of monitor.step cannot be run again, as a monitor.function can"


@takes_options
class Monitor:
    """Records each call of a `function`, and each `step` block, to `<log_dir>/numerics`.

    Args:
        log_dir: The run's folder.
        model: A Keras model or layer, a `tf.Module`, variables, or a list of these.
        optimizer: A Keras optimizer, or a list of them.
    """

    def __init__(
        self,
        log_dir: Path,
        model: object = None,
        optimizer: object = None,
        **options: "Unpack[Keywords]",
    ) -> None:
        keras_private.require_tensorflow_backend()
        checked = check_options(log_dir, options)
        launched.announce(checked)
        models = _listed("model", model, _is_model, "a Keras model, a tf.Module or variables")
        optimizers = _listed(
            "optimizer", optimizer, keras_private.is_optimizer, "a Keras optimizer"
        )
        self._session: Session | None = None
        self._step_scope: Scope | None = None
        self._stopped = False
        trainings.take_over(checked.folder, models, self.close)
        try:
            self._session = Session(checked, models, optimizers)
        except NotImplementedError as error:
            complain(f"Nothing is recorded, as {error}. Training goes on.")
        except Exception as error:
            Faults(checked.folder).report(error, "Nothing is recorded")
        self._recorder = self._session.recorder if self._session else None
        self._saves = contextlib.ExitStack()
        if self._recorder:
            self._saves.enter_context(hearing_saves(models, self._recorder))

    @property
    def should_stop(self) -> bool:
        """True once a step has failed under "stop" or "raise"."""
        return self._session.recorder.should_stop if self._session else self._stopped

    @property
    def verdict(self) -> Verdict:
        """On all the steps so far, which are then on the disk too."""
        return self._recorder.verdict() if self._recorder else Verdict.of([])

    def function(self, func: Callable[..., Any] | None = None, *args: Any, **options: Any) -> Any:
        """Stands in for `tf.function`, and takes its arguments."""
        options = (
            dict(zip(("input_signature", "autograph", "jit_compile"), args, strict=False)) | options
        )
        if func is None:
            return lambda func: self.function(func, **options)
        if self._open_session() is None:
            return tf.function(func, **options)
        if isinstance(func, Function):
            inner = func
            func = with_signature_of(inner, lambda *args, **kwargs: inner(*args, **kwargs))
        return StepFunction(func, options, self._open_session)

    @contextlib.contextmanager
    def step(self, /, **inputs: object) -> Iterator[None]:
        """Records the eager code in a `with` block as one step. The keywords name its inputs."""
        if not tf.executing_eagerly():
            raise RuntimeError(
                "monitor.step is for eager code, and was entered inside a tf.function. Decorate "
                "that function with monitor.function instead."
            )
        session, batch = self._open_session(), None
        if session and not active():
            with session.recorder.faults.contained(UNRECORDED):
                scope = self._step_scope = self._step_scope or session.scope_for("step")
                session.sample(scope, _BLOCK)
                batch = batch_of(inputs)
        if session is None or batch is None:
            yield
            return
        with eager_step(session, scope, batch) as step:
            yield
        if step.report:
            with session.recorder.faults.contained(UNRECORDED):
                ran = Ran(session, step.report, lambda: step.batch, step.before, _NO_REPLAY)
                ran.hand_over(_BLOCK, _BLOCK)

    def close(self) -> None:
        """Writes what is left. Decorated functions still work afterwards, and record nothing."""
        self._close(None)

    def _open_session(self) -> Session | None:
        return self._session if self._session and self._session.is_of_this_process else None

    def _close(self, error: BaseException | None) -> None:
        self._stopped = self.should_stop
        self._saves.close()
        session, self._session = self._open_session(), None
        if session is None:
            return
        if not session.recorder.begun and error is None:
            complain(
                "The Monitor closed without having seen a step. Decorate the step with "
                "@monitor.function, or put it in `with monitor.step(...):` if it runs eagerly."
            )
        with session.recorder.faults.contained("The last steps may not be recorded"):
            session.close(error)

    def __enter__(self) -> "Monitor":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        wrapped = isinstance(error, tf.errors.OpError) and "NumericsError" in str(error)
        ours = self._session.raised_in_graph if self._session and wrapped else None
        self._close(ours or error)
        if ours:
            raise ours from None


def _is_model(thing: object) -> bool:
    return (
        keras_private.is_layer(thing)
        or keras_private.is_variable(thing)
        or isinstance(thing, tf.Module)
    )


def _listed(name: str, things: object, fits: Callable[[object], bool], wanted: str) -> list[Any]:
    found = [thing for thing in tf.nest.flatten(things) if thing is not None]
    for thing in found:
        if not fits(thing):
            raise TypeError(
                f"Monitor: {name} must be {wanted}, or a list of them, not {thing!r:.80}."
            )
    return found
