"""`Trainer(callbacks=[NumericsCallback("logs/run")])`, for Lightning."""

import importlib
import importlib.util
import sys
from typing import TYPE_CHECKING, Any

from tb_nan_plugin.format.notes import During
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.torch.callback import Informer, TrainerCallback

if TYPE_CHECKING:
    import lightning.pytorch as pl
else:
    # It comes under two names, whose classes do not mix. The one that is in use wins.
    _new = "lightning" in sys.modules or "pytorch_lightning" not in sys.modules
    _new = _new and importlib.util.find_spec("lightning") is not None
    pl = importlib.import_module("lightning.pytorch" if _new else "pytorch_lightning")

__all__ = ["NumericsCallback"]


class NumericsCallback(TrainerCallback, pl.Callback):
    """Records `fit`, `validate`, `test` and `predict`, to `<log_dir>/numerics`."""

    _minimums: tuple[int | None, int | None] | None = None

    def on_fit_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        self._open(pl_module, trainer.optimizers)

    def on_train_batch_start(
        self, trainer: pl.Trainer, pl_module: pl.LightningModule, batch: Any, batch_idx: int
    ) -> None:
        self._at(trainer, "validation", batch_idx)

    def on_train_batch_end(self, trainer: pl.Trainer, *_: Any, **__: Any) -> None:
        if self._should_stop:
            trainer.should_stop, loop = True, trainer.fit_loop
            # Lightning would train on until these are reached.
            self._minimums = self._minimums or (loop.min_epochs, loop.epoch_loop.min_steps)
            loop.min_epochs, loop.epoch_loop.min_steps = 0, None

    def on_validation_batch_start(
        self,
        trainer: pl.Trainer,
        pl_module: pl.LightningModule,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        during: During = "prediction" if trainer.predicting else "validation"
        if self._session is None and trainer.state.fn != "fit":
            self._open(pl_module, None)
            if self._session and not isinstance(self, Informer):  # whose session may yet train
                self._session.starts_with(during=during)
        self._at(trainer, during, batch_idx)

    on_test_batch_start = on_predict_batch_start = on_validation_batch_start

    def on_validation_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        self._end_evaluation()

    def teardown(self, trainer: pl.Trainer, pl_module: pl.LightningModule, stage: str) -> None:
        if self._minimums:
            trainer.fit_loop.min_epochs, trainer.fit_loop.epoch_loop.min_steps = self._minimums
            self._minimums = None
        self._close()

    def on_exception(
        self, trainer: pl.Trainer, pl_module: pl.LightningModule, exception: BaseException
    ) -> None:
        self._close(exception)

    def _at(self, trainer: pl.Trainer, during: During, batch: int) -> None:
        if self._session is None:
            return
        with self._contained():
            epoch = trainer.current_epoch if trainer.state.fn == "fit" else None
            self._session.move_to(
                Position(epoch, batch, streamed=True, data="test" * trainer.testing), during
            )
            # Lightning counts a step for each optimizer.
            self._session.starts_with(step=trainer.global_step // max(len(trainer.optimizers), 1))


class Informing(Informer, NumericsCallback):
    """The one that `tb-numerics run` adds."""
