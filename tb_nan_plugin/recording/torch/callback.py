"""What the callbacks for Lightning and for the Hugging Face Trainer share."""

import contextlib
from collections.abc import Iterator

from torch import nn

from tb_nan_plugin.recording.faults import Faults
from tb_nan_plugin.recording.options import (
    Detail,
    OnFailure,
    OnSpike,
    Path,
    Patterns,
    check_options,
)
from tb_nan_plugin.recording.torch.monitor import Watch


class TrainerCallback:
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
        """The options are those of `tb_nan_plugin.torch.Monitor`."""
        self._options = check_options(
            log_dir,
            on_failure=on_failure,
            on_spike=on_spike,
            detail=detail,
            replay=replay,
            capture_dir=capture_dir,
            include=include,
            exclude=exclude,
        )
        self._watch: Watch | None = None
        self._faults = Faults(self._options.folder)

    def _open(self, model: nn.Module, optimizers: object) -> None:
        self._close()
        with self._contained():
            self._watch = Watch(self._options, model, optimizers)
            self._watch.job.recorder.stopping.enforced = True

    @contextlib.contextmanager
    def _contained(self) -> Iterator[None]:
        """Around all that a trainer calls. A fault ends the recording, and not the training."""
        try:
            yield
        except Exception as error:
            if self._watch:
                self._watch.machine.on_fault(error)
            else:
                self._faults.report(error, "Nothing is recorded")

    def _end_evaluation(self) -> None:
        if self._watch:
            with self._contained():
                self._watch.machine.end_evaluation()

    def _close(self, error: BaseException | None = None) -> None:
        watch, self._watch = self._watch, None
        if watch:
            watch.close(error)

    @property
    def _should_stop(self) -> bool:
        return self._watch is not None and self._watch.job.should_stop

    def __getstate__(self) -> dict[str, object]:
        """A trainer may be pickled for its workers, or along with the model."""
        return vars(self) | {"_watch": None}
