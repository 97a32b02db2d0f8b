"""What the callbacks for Lightning and for the Hugging Face Trainer share."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from torch import nn

from tb_nan_plugin.diagnosis.verdict import Verdict
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.faults import Faults
from tb_nan_plugin.recording.policy import launched
from tb_nan_plugin.recording.policy.options import Keywords, Path, check_options, takes_options
from tb_nan_plugin.recording.torch.monitor import parts_of
from tb_nan_plugin.recording.torch.session import Session

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _no_verdict() -> Verdict:
    return Verdict.of([])


@takes_options
class TrainerCallback:
    """Records a trainer's run to `<log_dir>/numerics`."""

    def __init__(
        self,
        log_dir: Path,
        **options: "Unpack[Keywords]",
    ) -> None:
        self._options = check_options(log_dir, options, "trainer")
        launched.announce(self._options)
        self._session: Session | None = None
        self._faults = Faults(self._options.folder)
        self._verdict: Callable[[], Verdict] = _no_verdict  # of the last recording that closed

    @property
    def verdict(self) -> Verdict:
        """On all the steps so far, which are then on the disk too."""
        return self._session.job.verdict() if self._session else self._verdict()

    def _open(self, model: nn.Module, optimizers: object, **hooks: Any) -> None:
        self._close()
        with self._contained():
            self._session = Session(
                self._options, *parts_of(model, optimizers, self._options), **hooks
            )

    @contextlib.contextmanager
    def _contained(self) -> Iterator[None]:
        """Around all that a trainer calls. A fault ends the recording, and not the training."""
        try:
            yield
        except Exception as error:
            if self._session:
                self._session.steps.on_fault(error)
            else:
                self._faults.report(error, "Nothing is recorded")

    def _end_evaluation(self) -> None:
        if self._session:
            with self._contained():
                self._session.steps.end_evaluation()

    def _close(self, error: BaseException | None = None) -> None:
        session, self._session = self._session, None
        if session:
            session.close(error)
            if session.job.has_recorder:
                self._verdict = session.job.recorder.verdict

    @property
    def _should_stop(self) -> bool:
        return self._session is not None and self._session.job.should_stop

    def __getstate__(self) -> dict[str, object]:
        """A trainer may be pickled for its workers, or along with the model."""
        return vars(self) | {"_session": None, "_verdict": _no_verdict}


class Informer(TrainerCallback):
    """Tells a session that is open anyway what the trainer knows. `find` gives that session."""

    def __init__(self, find: Callable[[], Session | None]) -> None:
        self._find, self._session = find, None

    def _open(self, model: nn.Module, optimizers: object, **hooks: Any) -> None:
        self._session = self._find()
        if self._session and optimizers is not None:
            self._session.trains(model)

    def _close(self, error: BaseException | None = None) -> None:
        session, self._session = self._session, None
        if session:
            session.move_to(Position())
