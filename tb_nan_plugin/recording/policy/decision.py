"""Decides whether a step fails or spikes, and what is to be done about it. It writes nothing."""

import dataclasses
import math
from collections.abc import Callable, Collection
from collections.abc import Set as AbstractSet
from typing import NamedTuple

from tb_nan_plugin.format.notes import Spike
from tb_nan_plugin.format.schema import Key
from tb_nan_plugin.recording.adapter import Flags, Keep, RanStep, Workers
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.layout import Sizes
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.policy.spikes import SpikeGate


@dataclasses.dataclass
class Examined:
    """What was done before its update for a step that fails or spikes."""

    written: set[Key]  # the rows that are in the log already
    is_new: bool = False  # whether it is a new kind of failure
    spike: Spike | None = None  # with its batch rows


class Decision(NamedTuple):
    """What `Recorder.before_update` returns, and `Recorder.after_update` takes."""

    agreed: Flags  # by all workers
    spike: Spike | None = None  # with `skipped` for what is to happen, and a step yet to be set
    sample_layers: bool = False  # in the next steps
    check_warnings: bool = False  # A `spike` or a `loss_divergence` warning may have appeared.
    examined: Examined | None = None
    needs_state: bool = False  # as the update leaves it, for a snapshot or a rollback

    @property
    def skips_spike(self) -> bool:
        return self.spike is not None and self.spike.skipped

    @property
    def is_in_trouble(self) -> bool:
        return self.agreed.fails or self.spike is not None


@dataclasses.dataclass(frozen=True, slots=True)
class Step:
    """One attempted update, as a framework hands it to the recorder.

    Attributes:
        ran: Its rows, and the means to replay and undo it.
        position: Gives its place in the data. A replay may change which micro-batch that is.
        function: What made the update. Several, such as a GAN's two, share a step's number until
            one of them runs again.
        name: What the user calls that function, if there are several.
        together: The functions whose updates are undone along with this one.
        flags: What the framework knows beyond the rows.
        alone: Whether the other workers know nothing of this step, and so cannot be asked.
        held_spike: Whether a compiled guard has held it as a spike. None if there is no such guard.
        prepare: Given if the update is yet to be made. It is called for a step that fails or
            spikes, to hold the update and get the step ready for its replay. It returns the rows
            that may still change, which are written only after the update.
        keep: Takes a snapshot. Given if no other update is under way once this one is made.
    """

    ran: RanStep
    position: Callable[[], Position] = Position
    function: object = None
    name: str = ""
    together: Collection[object] = ()
    flags: Flags = Flags()  # noqa: RUF009
    alone: bool = False
    held_spike: bool | None = None
    prepare: Callable[[Decision], AbstractSet[Key]] | None = None
    keep: Keep | None = None


def decide(
    step: Step, flags: Flags, sizes: Sizes, options: Options, gate: SpikeGate, workers: Workers
) -> Decision:
    """Judges the step's rows, and votes with the other workers. `flags` are what else is known."""
    layout, measured, name = step.ran.layout, step.ran.measured, step.name
    fails = flags.fails or layout.fails(measured)
    spikes = not fails and bool(step.held_spike or gate.spikes(name, sizes))
    flags = flags._replace(fails=fails, spikes=spikes)
    if options.votes and not step.alone:
        flags = workers.agree(flags)
        flags = flags if options.rescue else flags._replace(fails=fails)
    if flags.fails:
        return Decision(flags)
    spike = None
    if flags.spikes:
        skipped = gate.may_skip(name) if step.held_spike is None else step.held_spike
        known = (x if math.isfinite(x) else None for x in (*sizes, *gate.usual(name)))
        spike = Spike(0, skipped, *known, own=spikes)  # type: ignore[misc,arg-type]
    return Decision(flags, spike, *gate.add(name, sizes, spiked=flags.spikes))
