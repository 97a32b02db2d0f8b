"""The shape of a framework's table."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from fnmatch import fnmatchcase


class OpKind(Enum):
    """What an op does, as far as a rule cares. The comments say what `OriginOp.operands` holds."""

    ARITHMETIC = auto()  # pointwise sums and products, which fail only by overflow
    PRODUCT = auto()  # of matrices, or a convolution
    SUM = auto()  # or a product, along an axis
    MOVE = auto()  # It picks or rearranges values, and computes none.
    CAST = auto()
    REPLACEMENT = auto()  # of NaN and Inf by numbers
    DIVISION = auto()  # the divisor at `argument`, and any numerator first
    EXPONENTIAL = auto()
    LOG = auto()
    ROOT = auto()
    POWER = auto()
    NORM = auto()  # a length or an angle, which has no slope at 0: the length, or a coordinate
    MEAN = auto()  # for one `of_labels`: the label that it ignores, if all of them are that
    SPREAD = auto()  # a variance or a deviation that divides by n - 1: that divisor, if it is 0
    EXTREME = auto()  # the maximum or minimum along an axis
    SOFTMAX = auto()  # the largest value of the non-finite row
    SIGMOID = auto()
    CLASS_LOSS = auto()  # a cross-entropy on class numbers: the label, and the number of classes
    LOOKUP = auto()  # in a table, such as an embedding: the index, and the table's length
    ALIGNMENT = auto()  # CTC: the frames that the label needs, and those that it has
    CHOLESKY = auto()
    DECOMPOSITION = auto()  # into singular values or eigenvalues
    INVERSE = auto()  # of a matrix, or the solving of a system
    DETERMINANT = auto()  # its log
    NORMALIZATION = auto()  # batch or layer normalisation as one op
    ALLOCATION = auto()  # The value was in memory that nothing has written.
    UPDATE = auto()  # an optimizer's update as one op
    OTHER = auto()


class Domain(Enum):
    """The open interval in which a function and its slope are finite."""

    POSITIVE = (0.0, math.inf)
    ABOVE_MINUS_ONE = (-1.0, math.inf)
    ABOVE_ONE = (1.0, math.inf)
    WITHIN_ONE = (-1.0, 1.0)
    PROBABILITY = (0.0, 1.0)


@dataclass(frozen=True)
class OpFacts:
    kind: OpKind
    domain: Domain | None = None
    argument: int = 0  # the position of the operand that `domain` is about, or of the divisor
    singular: bool = False  # Of a decomposition: it is into singular values.
    of_labels: bool = False  # Of a mean: it is over the labels that are not ignored.
    of_losses: bool = False  # It is a stock loss, which can also give its terms unreduced.
    # Of an op whose result sums to the sums of its operands: their signs. The last one repeats.
    signs: tuple[int, ...] = ()


ADDITION = OpFacts(OpKind.ARITHMETIC, signs=(1,))
SUBTRACTION = OpFacts(OpKind.ARITHMETIC, signs=(1, -1))
JOINING = OpFacts(OpKind.MOVE, signs=(1,))


@dataclass(frozen=True)
class Advice:
    """The words that differ between frameworks. Rules put sentences around the code."""

    # Code, or the name of an option.
    select: str  # the function that picks between two tensors
    zero_non_finite: str  # of the tensor {x}
    keep_inside: Mapping[Domain, str]  # x, bounded
    floored_log: str
    padded_root: str  # of the tensor {x}
    safe_division: str  # of {a} by {b}
    safe_mean: str
    bounded_exp: str
    stable_exponentials: str
    padded_diagonal: str
    uneven_diagonal: str
    normalized: str
    at_least: str  # x, and no less than {low}
    keep_in_float32: str  # the modules {names}; empty if there is no such call
    softmax_loss: str
    sigmoid_loss: str
    stable_softmax: str  # what to use in place of the log of a softmax
    stable_sigmoid: str
    ignore_label: str
    clip_by_norm: str
    clip_by_value: str
    decay: str  # the name of Adam's first decay
    # Whole sentences.
    end_in_logits: str  # or in a {squash}: a softmax or a sigmoid
    float16_forward: str
    float16_backward: str
    float16_weights: str
    impossible_alignment: str
    changed_outside: str
    line_search: str = "a line search"  # for LBFGS


@dataclass(frozen=True)
class Framework:
    library: str  # whose code `OriginOp.library` names
    ops: Mapping[str, OpFacts]  # by `OriginOp.type`; a key may hold the wildcard *
    advice: Advice
    _found: dict[str, OpFacts] = field(default_factory=dict, compare=False)  # a replay asks often

    def op(self, name: str) -> OpFacts:
        if name not in self._found:
            matches = (facts for pattern, facts in self.ops.items() if fnmatchcase(name, pattern))
            self._found[name] = self.ops.get(name) or next(matches, OpFacts(OpKind.OTHER))
        return self._found[name]


def each(names: str, facts: OpFacts) -> dict[str, OpFacts]:
    """Table entries for several ops, whose names are separated by spaces."""
    return dict.fromkeys(names.split(), facts)
