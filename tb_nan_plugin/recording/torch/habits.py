"""What a training loop has been seen to do, so that the next step is met in the right way."""

from dataclasses import dataclass, field

from tb_nan_plugin.recording.torch.models import Layer
from tb_nan_plugin.recording.torch.step import TrainingStep
from tb_nan_plugin.recording.torch.tape import UNSEEN


@dataclass
class Habits:
    computes_early: bool | None = None  # parts of its loss before it calls a model
    compiles_functions: bool = False
    micro_batches: int = 0  # in the last step
    clips_by_call: bool = False  # so its gradients need no measuring after backward
    # For each outermost layer, the values of `training` under which it has trained.
    modes: dict[Layer, set[bool]] = field(default_factory=dict)

    def learn(self, step: TrainingStep) -> None:
        passed = step.passed
        self.micro_batches = len(passed.backwards)
        self.clips_by_call = step.gradients.threshold is not None
        own = passed.tape.entries[passed.first_entry :]
        early = bool(own) and own[0].call is None
        unseen = any(backward.calls & UNSEEN for backward in passed.backwards)
        self.computes_early = bool(self.computes_early or early or unseen)
