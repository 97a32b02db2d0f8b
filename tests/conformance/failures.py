"""Failures that every framework must explain alike. The answers are model-labelled.

A function here is the layer `middle`, or the loss. With `fixed` it follows the advice.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from tests.conformance.training import BATCH, ROW, STEP, Setup, batches

FAILURES = {}


@dataclass
class Failure:
    cause: str
    phase: str
    data: list
    setup: Callable = lambda fixed: Setup()
    layer: str | None = None
    line: str | None = None  # a piece of the guilty one
    cure: str | None = None  # how the fix begins, if a trial must have cured the step
    says: str = ""  # anywhere in the failure
    made: str = ""  # a pattern for the producers' values, joined and in lower case
    step: int | None = STEP  # None where it depends on rounding
    rows: list | None = field(default_factory=lambda: [ROW])
    fixed_data: list | None = None


def _written_as(part, cause, phase, x=None, y=None, **answer):
    def register(function):
        def setup(fixed):
            return Setup(**{part: functools.partial(function, fixed=fixed)})

        layer = "middle" if part == "middle" else None
        FAILURES[function.__name__] = Failure(cause, phase, batches(x, y), setup, layer, **answer)
        return function

    return register


middle, loss = (functools.partial(_written_as, part) for part in ("middle", "loss"))
LEAVE_OUT = f"Leave out or repair batch row {ROW}."

FAILURES |= {
    "a_missing_feature": Failure(
        "bad_input", "input", batches(x=math.nan), cure=LEAVE_OUT, fixed_data=batches(x=0)
    ),
    "an_infinite_feature_behind_a_tanh": Failure(
        "bad_input",
        "input",
        batches(x=[1, 1, math.inf, 1]),
        lambda fixed: Setup(lambda ops, h: ops.tanh(h), hidden=np.ones((4, 4), "float32")),
        cure=LEAVE_OUT,
        fixed_data=batches(x=0),
    ),
    "a_missing_target": Failure(
        "bad_target", "input", batches(y=math.nan), cure=LEAVE_OUT, fixed_data=batches(y=0)
    ),
    "a_sentinel_among_the_targets": Failure(
        "outlier", "loss", batches(y=1e30), cure=LEAVE_OUT, fixed_data=batches(y=0)
    ),
    "a_learning_rate_that_is_too_high": Failure(
        "divergence",
        "loss",
        batches(steps=12),
        lambda fixed: Setup(rate=1.0 if fixed else 10.0),
        says="learning rate tenfold",
        step=None,
        rows=None,
    ),
    "a_poisoned_checkpoint": Failure(
        "bad_initial_weights",
        "weight",
        batches(),
        lambda fixed: Setup(head=np.diag(np.float32([1, 1, 1, 1 if fixed else math.nan]))),
        "head",
        step=0,
        rows=None,
    ),
}


@middle("log_of_zero", "activation", x=0, line="ops.log(", cure="Keep the input")
def the_log_of_zero(ops, h, fixed):
    return ops.log(ops.clip(h, 1e-7, math.inf) if fixed else h)


@loss("log_of_zero", "loss", x=[0, 0, 0, 95], line="ops.log(", cure="Compute the loss from the")
def the_log_of_a_softmax(ops, logits, y, fixed):
    logs = ops.log_softmax(1.2 * logits, -1) if fixed else ops.log(ops.softmax(1.2 * logits, -1))
    return -ops.mean(y * logs)


@loss("log_of_zero", "loss", x=20, line="ops.log(", cure="Compute the loss from the logits")
def the_log_of_one_minus_a_sigmoid(ops, logits, y, fixed):
    return -ops.mean(y * (ops.log_sigmoid(-logits) if fixed else ops.log(1 - ops.sigmoid(logits))))


@loss("log_of_zero", "loss", y=0, line="ops.log(", cure="Keep the input")
def the_log_of_an_error_of_zero_behind_a_sigmoid(ops, logits, y, fixed):
    errors = y * ops.sigmoid(logits)
    return ops.mean(ops.log(ops.clip(errors, 1e-7, math.inf) if fixed else errors))


@loss("log_of_zero", "loss", y=0, line="ops.log(", made="0 is from the batch")
def the_log_of_a_ratio_whose_numerator_is_zero(ops, logits, y, fixed):
    ratios = (ops.clip(y, 1e-7, math.inf) if fixed else y) / ops.softmax(logits, -1)
    return ops.mean(y * ops.log(ratios))


@middle("outside_domain", "activation", x=-1e-5, line="ops.sqrt(", cure="Keep the input")
def the_root_of_a_negative(ops, h, fixed):
    return ops.sqrt(ops.clip(h, 1e-7, math.inf) if fixed else h)


@middle("outside_domain", "activation", x=1.00001, line="ops.acos(", cure="Keep the input")
def an_arc_cosine_past_one(ops, h, fixed):
    return ops.acos(ops.clip(h, -1 + 1e-6, 1 - 1e-6) if fixed else h)


@middle(
    "outside_domain",
    "activation",
    x=0.7,
    line="ops.log(",
    says="a clamp would only hide",
    made=r"sub\(1, 1.46\) = -0.461; add.* tanh\(0.7\) = 0.604; mul\(0.604, 2\) = 1.21",
)
def an_action_that_is_scaled_too_early(ops, h, fixed):
    action = ops.tanh(h * ops.float32(h == 0.7)) * (1 if fixed else 2)
    return ops.log(1 - action**2 + 1e-6)


@middle("outside_domain", "activation", x=0, line="ops.sqrt(", cure="Clip the", says="Rounding")
def a_variance_in_one_pass(ops, h, fixed):
    offsets = ops.array(np.linspace(1e3, 2e3, 64, dtype="float32"))
    spread = ops.array(np.float32([0, 1e-3, 2e-3, 3e-3]))
    values = (h + spread)[:, :, None] + ops.float32(h[:, :1, None] == 0) * offsets
    square_of_mean = ops.mean(values, axis=1) ** 2
    variance = ops.mean(values * values, axis=1) - square_of_mean
    deviation = ops.sqrt((ops.clip(variance, 0, math.inf) if fixed else variance) + 1e-2)
    return h * ops.mean(deviation, axis=1, keepdims=True)


@middle("infinite_slope", "gradient", x=0, line="ops.sqrt(", cure="Add 1e-12", says="sum_of_sq")
def a_length_of_zero(ops, h, fixed):
    squares = ops.sum(h * h, axis=1, keepdims=True)
    return h + ops.sqrt(squares + 1e-12 if fixed else squares)


@loss("infinite_slope", "gradient", x=0, line="** 0.75", cure="Add 1e-12")
def a_power_of_zero_in_the_loss(ops, output, y, fixed):
    return ops.mean(y * (output + 1e-12 if fixed else output) ** 0.75)


@loss("infinite_slope", "gradient", x=1, line="** 0.5", cure="Keep the input")
def a_focal_weight_of_zero(ops, output, y, fixed):
    return ops.mean(y * (ops.clip(1 - output, 1e-7, math.inf) if fixed else 1 - output) ** 0.5)


@middle("division_by_zero", "activation", x=0, line="return h /", cure="Guard the divisor")
def shares_of_a_sum_of_zero(ops, h, fixed):
    total = ops.sum(h, axis=1, keepdims=True)
    return h / (ops.where(total == 0, 1.0, total) if fixed else total)


@middle("division_by_zero", "activation", x=0, line="h / length", cure="Add 1e-12 under the root")
def the_direction_of_a_length_of_zero(ops, h, fixed):
    squares = ops.sum(h * h, axis=1, keepdims=True)
    length = ops.sqrt(squares + 1e-12 if fixed else squares)
    return h / length


@loss("exp_overflow", "loss", x=2, line="ops.exp(", cure="Normalise both factors")
def similarities_that_were_never_normalised(ops, z, y, fixed):
    z = z / ops.sqrt(ops.sum(z * z, axis=1, keepdims=True)) if fixed else z
    scores = z @ ops.transpose(z) / 0.1
    return -ops.mean(ops.log(ops.sum(ops.exp(scores), axis=1)))


@middle("division_by_zero", "gradient", x=110, line="h / scale", made=r"exp\(-110\) = 0")
def a_scale_that_underflows(ops, h, fixed):
    scale = ops.exp(-(ops.clip(h, -10.0, 10.0) if fixed else h))
    return ops.tanh(h / scale)


@middle("exp_overflow", "gradient", x=-100, line="ops.exp(", cure="Bound the", says="stable form")
def a_sigmoid_by_hand(ops, h, fixed):
    return 1 / (1 + ops.exp(ops.clip(-h, -math.inf, 20.0) if fixed else -h))


@loss("unselected_branch", "gradient", y=0, line="output /", cure="Guard the", says="did not pick")
def a_division_that_where_does_not_pick(ops, output, y, fixed):
    ratios = output / (ops.where(y == 0, 1.0, y) if fixed else y)
    return ops.mean(ops.where(y != 0, ratios, 0.0))


@middle("masked_softmax_row", "activation", x=0, line="ops.softmax(", cure="Mask with a finite")
def no_legal_action(ops, h, fixed):
    return ops.softmax(ops.where(h > 0.2, h, -3e4 if fixed else -math.inf), -1)


@loss("mask_arithmetic", "loss", x=[1, 1, 1, 0], line="ops.exp(logs)", cure="Replace the masked")
def the_entropy_of_a_masked_action(ops, logits, y, fixed):
    logs = ops.log_softmax(ops.where(logits > 0.05, logits, -math.inf), -1)
    return ops.mean(ops.exp(logs) * (ops.where(ops.isfinite(logs), logs, 0.0) if fixed else logs))


@middle("mask_arithmetic", "activation", x=0, line="ops.max(", says="masked completely")
def the_best_of_no_candidates(ops, h, fixed):
    best = ops.max(ops.where(h > 0.2, h, -math.inf), axis=1, keepdims=True)
    return h + (ops.where(ops.isfinite(best), best, 0.0) if fixed else best)


@middle("masked_softmax_row", "activation", x=0, line="softmax(", cure="Mask with -3e4")
def a_mask_that_does_not_fit_float16(ops, h, fixed):
    mask = ops.float16((-3e4 if fixed else -1e9) * ops.float32(h == 0))
    return ops.float32(ops.softmax(ops.float16(h) + mask, -1))


@loss("log_of_zero", "loss", x=0, line="ops.log(", cure="Keep the input")
def rows_that_are_regrouped_and_on_the_right_of_a_product(ops, output, y, fixed):
    columns = ops.array(np.ones((3, 4), "float32")) @ ops.transpose(output)
    groups = ops.reshape(columns, (3, 2, -1)) + 0.0
    return ops.mean(ops.log(ops.clip(groups, 1e-7, math.inf) if fixed else groups))


@loss("log_of_zero", "loss", x=0, line="ops.log(", cure="Keep the input")
def a_row_that_is_gathered(ops, output, y, fixed):
    picked = ops.take(output, ops.array([BATCH - 1, ROW, 0]))
    return ops.mean(ops.log(ops.clip(picked, 1e-7, math.inf) if fixed else picked))
