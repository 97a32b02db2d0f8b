"""Builds recorded steps from a few numbers, so that a rule is tested with no framework."""

import numpy as np

from tb_nan_plugin.diagnosis.causes import find_cause
from tb_nan_plugin.diagnosis.evidence.failing import Found, judge_of
from tb_nan_plugin.diagnosis.evidence.origin import find_origin
from tb_nan_plugin.diagnosis.evidence.step import Step
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import OptimizerFacts, OriginOp, Replay, RowName, Start
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.format.track import Frame

NAN, INF = np.nan, np.inf
LAST = 30  # the step that is judged
SIZE = 64  # values in each tensor but the loss and the settings
ADAM = OptimizerFacts("gradients", "adam", 1e-7)


def layer(name, fed, **more):
    return Tensor(name, "activation", layer=name, inputs=(fed,), **more)


def variable(name, phase, **more):
    return Tensor(name, phase, "variable", layer=name.split("/")[0], group="gradients", **more)


# x -> scale (no weights) -> hidden -> head -> loss, by the names that tests set them by.
MODEL = {
    "x": Tensor("x", "input"),
    "y": Tensor("y", "input", "target"),
    "scale": layer("scale", "x"),
    "hidden": layer("hidden", "scale"),
    "head": layer("head", "hidden", traits=("output",)),
    "loss": Tensor("loss", "loss"),
    "hidden_gradient": variable("hidden/kernel", "gradient"),
    "head_gradient": variable("head/kernel", "gradient"),
    "gradients": Tensor("gradients", "gradient", "total", group="gradients"),
    "rate": Tensor("gradients/learning_rate", "weight", "learning_rate", group="gradients"),
    "hidden_weight": variable("hidden/kernel", "weight"),
    "head_weight": variable("head/kernel", "weight"),
    "weights": Tensor("weights", "weight", "total"),
}
FORWARD = ("x", "scale", "hidden", "head")


def measured(values):
    each = stats.of_scalars(np.array(values, float))
    result = stats.merge(each)[:, 0]
    result[stats.ZEROS] = np.count_nonzero(np.equal(values, 0))
    return result


class Run:
    """Steps 0 to `LAST` in which every value is 1, until a test says otherwise.

    Keywords add rows to `MODEL`, replace them, or with None take them away.
    """

    def __init__(self, start=None, **rows):
        self.tensors = {key: tensor for key, tensor in (MODEL | rows).items() if tensor}
        self.notes = [start or Start(0, optimizers=(ADAM,))]
        self.values = stats.blank(len(self.tensors), LAST + 1)
        self.set(slice(None), **dict.fromkeys(self.tensors, 1.0))
        if "rate" in self.tensors:
            self.set(slice(None), rate=0.01)

    def set(self, at=LAST, **rows):
        """A number fills the row. A list gives its first values, and the others are 1."""
        for key, value in rows.items():
            tensor = self.tensors[key]
            size = 1 if tensor.phase == "loss" or tensor.role == "learning_rate" else SIZE
            if value is None:
                found = stats.blank()
            elif isinstance(value, list):
                found = measured(value + [1] * (size - len(value)))
            else:
                found = measured([value] * size)
            self.values[:, list(self.tensors).index(key)].T[at] = found
        return self

    def field(self, key, field, value, at=LAST):
        self.values[field, list(self.tensors).index(key), at] = value
        return self

    def harm(self, first, value=NAN, at=LAST):
        """`value` is born in the row `first`, and the loss and the gradients follow."""
        later = FORWARD[FORWARD.index(first) + 1 :] if first in FORWARD else ()
        victims = [*later, "loss", "hidden_gradient", "head_gradient", "gradients"]
        return self.set(at, **dict.fromkeys(victims, NAN) | {first: [value]})

    def note(self, *notes):
        self.notes += notes
        return self

    def replayed(self, op=None, *operands, result="nan", carriers=(), rows=None, **origin_op):
        settings = {"dtype": "float32", "magnitude": 1.0} | origin_op
        operands = tuple(repr(float(operand)) for operand in operands)
        born = OriginOp(op, result, operands=operands, **settings) if op else None
        names = tuple(RowName(self.tensors[key].name, self.tensors[key].phase) for key in carriers)
        return self.note(Replay(LAST, origin_op=born, carriers=names, rows=rows))

    def timeline(self):
        timeline, frame = Timeline(), Frame(np.arange(LAST + 1), self.values)
        timeline.track(self.tensors.values()).append(frame, frame)
        timeline.notes += self.notes
        return timeline

    def step(self, number=LAST, collapse=None):
        timeline = self.timeline()
        return Step(timeline, judge_of(timeline), Found(number, collapse))

    def origin(self):
        return find_origin(self.step())

    def cause(self, number=LAST, collapse=None):
        step = self.step(number, collapse)
        return find_cause(step, find_origin(step))
