"""The verdict on one call of a model, made from a log that exists only in memory."""

import contextlib
import dataclasses

from tb_nan_plugin.diagnosis.diagnose import diagnose
from tb_nan_plugin.diagnosis.frameworks import framework_named
from tb_nan_plugin.diagnosis.verdict import Verdict
from tb_nan_plugin.diagnosis.warnings import overflows
from tb_nan_plugin.format.notes import Evaluation, Hazard, Note, Remark, Start
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.recording.adapter import Arrays, NotReplayable, Replayed, Rows
from tb_nan_plugin.recording.batches import Position, odd_values
from tb_nan_plugin.recording.examiner import bad_batch
from tb_nan_plugin.recording.layout import narrow_type
from tb_nan_plugin.recording.replay.fixes import trials
from tb_nan_plugin.recording.replay.fixes.rounding import Sampling, precision_loss
from tb_nan_plugin.recording.replay.nodes import Node

_MOST_WIDENINGS = 12  # runs: no training is waiting for them


def stopped(framework: str, name: str, reason: str) -> Verdict:
    """For a call that could not be run to its end."""
    timeline = Timeline()
    message = f"The call was not examined: {reason}. A failure in it would not be seen."
    timeline.notes += [Start(0, framework=framework, during="prediction")]
    timeline.notes += [Hazard(0, "incomplete", None, message)]
    return dataclasses.replace(diagnose([timeline]), run=name)


def verdict(
    framework: str,
    name: str,
    rows: Rows,
    inputs: Arrays,
    found: Replayed | None,
    hider: Node | None,
    sampling: Sampling,
) -> Verdict:
    """`found` is what made the call fail or, with a `hider`, the overflow which that op hid."""
    notes: list[Note] = [Start(0, framework=framework, during="prediction")]
    advice, bad = framework_named(framework).advice, None
    replay = found.replay if found else None
    if found and replay and found.suspect:
        usual = trials.UsualSizes()
        replay = trials.try_fixes(replay, found.suspect, usual, advice, _MOST_WIDENINGS)
    if replay and replay.origin_op and hider:
        message = overflows.hidden(replay, f"{hider.type}{hider.line}", framework_named(framework))
        notes.append(Hazard(0, "hidden_overflow", replay.origin_op.layer, message))
    elif replay:
        place = Position().place(0, inputs, odd_values(inputs), replay.rows or ())
        bad = bad_batch(rows, replay, place)
    elif dtype := narrow_type(rows.tensors):
        with contextlib.suppress(NotReplayable):
            notes += filter(None, [precision_loss(0, sampling, dtype)])
    notes += [Evaluation(0, "prediction", bad)]
    notes += [Remark(0, text) for text in overflows.nearest_to_float16(rows.tensors, rows.values)]
    timeline = Timeline()
    timeline.notes += notes
    modules = replay.float32_modules if replay else None
    return dataclasses.replace(
        diagnose([timeline]), run=name, float32_modules=list(modules) if modules else None
    )
