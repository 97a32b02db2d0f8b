"""Small logs, as the callback writes them, for tests of attempts, evaluations and endings."""

import dataclasses

from tb_nan_plugin import load
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import BadBatch, End, Evaluation, Place, Replay, Start
from tb_nan_plugin.format.schema import Tensor
from tests import logs

TENSORS = [
    Tensor("x", "input"),
    Tensor("y", "input", "target", order=1),
    Tensor("loss", "loss"),
    Tensor("gradients", "gradient", "total"),
    Tensor("weights", "weight", "total"),
]
X, Y, LOSS, GRADIENTS, WEIGHTS = range(5)
# The rows that a NaN reaches in one step.
BAD_X, BAD_Y = [X, LOSS, GRADIENTS], [Y, LOSS, GRADIENTS]
POISON = [LOSS, GRADIENTS, WEIGHTS]


def train(folder, steps, nans=(), notes=(), ended="finished", per_block=None, **start):
    """`steps` is a range, and `nans` are pairs of rows and the steps in which those are NaN."""
    values = logs.steady(TENSORS, len(steps))
    for rows, bad in nans:
        for step in bad:
            values[stats.NAN, rows, step - steps.start] = 10
    notes = [Start(steps.start, closes=True, **start), *notes]
    if ended:
        notes.append(ended if isinstance(ended, End) else End(steps[-1], ended))
    return logs.write_blocks(folder, TENSORS, values, steps.start, notes, per_block=per_block)


def poisoned(folder, steps, at, rows=BAD_X, **options):
    return train(folder, steps, [(rows, [at]), (POISON, range(at, steps.stop))], **options)


def bad_evaluation(step, during="validation", row=Y, **place):
    tensors = [*TENSORS[:LOSS], dataclasses.replace(TENSORS[LOSS], traits=("result",))]
    values = logs.steady(tensors, 1)[..., 0]
    values[stats.NAN, [row, LOSS]] = 1
    rows = tuple(map(tuple, values.T.tolist()))
    batch = BadBatch(tuple(tensors), rows, Replay(step, rows=(5,)), Place(step, **place))
    return Evaluation(step, during, batch)


def evaluate(folder, note, continues=False):
    """`evaluate` or `predict` on its own."""
    start = Start(note.step, closes=True, continues=continues, during=note.during)
    notes = logs.note_records(start, note, End(note.step, "finished"))
    logs.append(logs.new_file(folder), logs.schema_record([], note.step) + notes)


def verdict_of(folder):
    (run,) = load(folder).values()
    return run.verdict


def text_of(folder):
    """On one line, as wrapping depends on the terminal."""
    return " ".join(str(verdict_of(folder)).split())
