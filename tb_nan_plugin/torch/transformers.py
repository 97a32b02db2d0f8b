"""`Trainer(..., callbacks=[NumericsCallback("logs/run")])`, for the Hugging Face Trainer."""

import contextlib
import sys
import traceback
from types import FrameType
from typing import Any

import transformers
from transformers import TrainerControl, TrainerState, TrainingArguments

from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.torch.callback import Informer, TrainerCallback
from tb_nan_plugin.recording.torch.hooks.lines import is_running

__all__ = ["NumericsCallback"]


class NumericsCallback(TrainerCallback, transformers.TrainerCallback):
    """Records `train`, with the evaluations within it, to `<log_dir>/numerics`."""

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
        training = next((frame for frame in frames if frame.f_code.co_name == "train"), None)
        on_call = (lambda: self._close_if_ended(training)) if training else None
        self._open(kwargs["model"], kwargs.get("optimizer"), on_raise=self._close, on_call=on_call)
        if self._session:
            self._session.starts_with(step=state.global_step)

    def on_step_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        if self._session is None:
            return
        with self._contained():
            epoch, share = divmod(state.epoch or 0, 1)
            batch = None
            with contextlib.suppress(TypeError):  # A stream of data has no length.
                batch = round(share * len(kwargs["train_dataloader"]))
            self._session.move_to(Position(int(epoch), batch, streamed=True))

    def on_substep_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        if self._session and (last := self._session.job.position).batch is not None:
            self._session.move_to(Position(last.epoch, last.batch + 1, streamed=True))

    def on_step_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        if self._session:  # An evaluation may follow, whose batches are not the training's.
            self._session.move_to(Position(self._session.job.position.epoch, streamed=True))
        if self._should_stop:
            control.should_training_stop = True

    def on_evaluate(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        self._end_evaluation()

    def on_save(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        if self._session and self._session.job.has_recorder:
            self._session.job.recorder.before_save()

    def on_train_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        self._close()

    def _close_if_ended(self, training: FrameType) -> None:
        """The Trainer tells no callback of an exception, so it shows at the model's next call."""
        if not is_running(training):
            self._close(getattr(sys, "last_value", None) or Exception())


class Informing(Informer, NumericsCallback):
    """The one that `tb-numerics run` adds."""
