"""How the state before a step is kept within reach."""

from typing import NamedTuple

from tb_nan_plugin.recording.policy.options import Options

MOST_COPIED_BYTES = 2 << 30  # A copy is held on its device, beside the variables.
_LITTLE_BYTES = 1 << 20


class Writes(NamedTuple):
    """What a step does to variables."""

    size: int  # in bytes
    unheld_size: int  # of those that it writes though its last update is held back
    foreseeable: bool = False  # Any failure is sure to hold that update back.
    repeatable: bool = False  # An update that was held back can be made after all.


class Choice(NamedTuple):
    holds: bool  # A suspect update is held back, and what else the step writes is copied.
    copies: bool  # All that the step writes is copied.
    snapshots: bool  # The last resort, which may cost healthy steps.


def choose(
    writes: Writes, options: Options, *, force_snapshot: bool = False, workers: int = 1
) -> Choice:
    """`force_snapshot` says that the next update may fail in a way that cannot be foreseen."""
    fits = writes.size <= MOST_COPIED_BYTES
    # An update that is held back for nothing, or under "warn", has to be made after all.
    may_hold = writes.repeatable or (options.rescue and not fits)
    can_hold = writes.unheld_size <= MOST_COPIED_BYTES and may_hold
    sure = can_hold and writes.foreseeable and not force_snapshot
    # So little is copied anyway, against a NaN that someone has put into the optimizer.
    little = options.rescue and writes.size <= _LITTLE_BYTES
    return Choice(
        # Workers must all take the same branch, whichever of them forces a snapshot.
        holds=can_hold and (sure or not fits or workers > 1),
        copies=fits and (little or not sure),
        snapshots=options.rescue and not (sure or fits),
    )
