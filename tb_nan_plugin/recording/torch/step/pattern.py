"""What a training loop has been seen to do, so that the next step is met in the right way."""

import weakref
from dataclasses import dataclass, field

from torch import nn

from tb_nan_plugin.recording.replay.source_lines import SourceLine

CallSite = tuple[int, SourceLine]  # a module's id, and the line that calls it


@dataclass
class LoopPattern:
    computes_early: bool | None = None  # parts of its loss before it calls a model
    compiles_functions: bool = False
    has_engine: bool = False  # which keeps the gradients, and clips them, in its own way
    clips_by_norm: bool = False  # before anything else touches the gradients
    waits_at_clipping: bool = True  # which spares the wait at the update, if nothing follows
    loss_recipes: set[int] = field(default_factory=set)  # see `Lineage`
    # By module id: the values of `training` under which it has trained.
    modes: dict[int, set[bool]] = field(default_factory=dict)
    # Whether a call that trains nothing feeds the loss, as a teacher's does.
    feeds_loss: dict[CallSite, bool] = field(default_factory=dict)
    # By optimizer: those that have applied the same backward pass after it.
    followers: dict[int, set[int]] = field(default_factory=dict)
    wraps: dict[int, bool] = field(default_factory=dict)  # by an unwatched module's id

    def learn_wrapping(self, module: nn.Module, wraps: bool) -> None:
        """Whether that module calls a watched one."""
        if id(module) not in self.wraps:
            weakref.finalize(module, self.wraps.pop, id(module), None).atexit = False
        self.wraps[id(module)] = wraps
