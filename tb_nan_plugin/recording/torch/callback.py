"""What the callbacks for Lightning and for the Hugging Face Trainer share."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from torch import nn

from tb_nan_plugin.recording.faults import Faults
from tb_nan_plugin.recording.policy import launched
from tb_nan_plugin.recording.policy.options import Keywords, Path, check_options, takes_options
from tb_nan_plugin.recording.torch.monitor import Watch

if TYPE_CHECKING:
    from typing_extensions import Unpack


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
        self._watch: Watch | None = None
        self._faults = Faults(self._options.folder)

    def _open(self, model: nn.Module, optimizers: object) -> None:
        self._close()
        with self._contained():
            self._watch = Watch(self._options, model, optimizers)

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
