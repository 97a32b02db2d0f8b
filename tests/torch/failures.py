"""Small trainings that each fail in a known way. Unless one says otherwise, at step 3 in row 5."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import nn
from torch.nn import functional as F

from tests.torch.training import BATCH, adam, batches, net, squared_error

STEP, ROW = 3, 5
FAILURES = {}


@dataclass
class Failing:
    cause: str
    phase: str
    op: str | None = None  # without "aten::"
    source: str | None = None  # a piece of the guilty line
    layer: str | None = None
    rows: list | None = field(default_factory=lambda: [ROW])
    step: int | None = STEP  # None where it depends on rounding
    model: nn.Module = field(default_factory=net)
    loss: Callable = squared_error
    data: list = field(default_factory=batches)
    optimizer: Callable = adam
    clip: Callable | None = None


def failure(function):
    FAILURES[function.__name__] = function
    return function


def spoiled(x=None, y=None, rows=ROW, target=lambda y: y):
    """Batches in which some rows of step 3 have these features, or this target."""
    data = [(features, target(truth)) for features, truth in batches()]
    for tensor, value in zip(data[STEP], (x, y), strict=True):
        if value is not None:
            tensor[rows] = value
    return data


def classes(y):
    return (y[:, 0] > 0).long()


def unbiased(middle, outputs=1):
    model = net(middle, outputs)
    model.hidden.bias = None
    return model


def sgd(rate):
    return lambda model: torch.optim.SGD(model.parameters(), rate)


@failure
def missing_target_masked_too_late():
    def loss(model, x, y):
        return torch.where(y.isnan(), 0, (model(x) - y) ** 2).mean()

    return Failing("bad_target", "input", loss=loss, data=spoiled(y=torch.nan))


@failure
def weights_that_sum_to_zero():
    def loss(model, x, y):
        error = (model(x) - y) ** 2
        known = (y != 0).float()
        return (error * (known / known.sum())).sum()

    data = spoiled(y=0.0, rows=slice(None))
    where = ("loss", "div", "known / known.sum()")
    return Failing("division_by_zero", *where, rows=list(range(BATCH)), loss=loss, data=data)


@failure
def spread_of_a_last_batch_of_one():
    def loss(model, x, y):
        return squared_error(model, x, y) + model(x).std()

    data = batches()
    data[STEP] = (data[STEP][0][:1], data[STEP][1][:1])
    return Failing("division_by_zero", "loss", "std", ".std()", rows=[0], loss=loss, data=data)


@failure
def log_of_a_negative_determinant():
    def loss(model, x, y):
        return (model(x).exp() * y)[:, :, None].logdet().mean()

    data = spoiled(y=-1.0, target=torch.ones_like)
    return Failing("outside_domain", "loss", "logdet", ".logdet()", rows=None, loss=loss, data=data)


@failure
def mean_over_an_empty_selection():
    def loss(model, x, y):
        return F.mse_loss(model(x)[y != 0], y[y != 0])

    data = spoiled(y=0.0, rows=slice(None))
    return Failing("empty_reduction", "loss", "mse_loss", "y != 0", rows=None, loss=loss, data=data)


@failure
def angle_of_parallel_vectors():
    def loss(model, x, y):
        cosine = torch.tanh(model(x) + x[:, :1])
        return torch.acos(cosine).mean()

    return Failing("infinite_slope", "gradient", "acos", "acos(", loss=loss, data=spoiled(x=50.0))


@failure
def root_in_a_penalty_computed_before_the_model_runs():
    def loss(model, x, y):
        penalty = model.head.bias.pow(2).sum().mul(float(x[ROW, 0] != 0)).sqrt()
        return squared_error(model, x, y) + penalty

    where = ("gradient", "sqrt", "penalty =")
    return Failing("infinite_slope", *where, rows=None, loss=loss, data=spoiled(x=0.0))


@failure
def root_in_a_gradient_penalty():
    def loss(model, x, y):
        x = x.clone().requires_grad_()
        (slope,) = torch.autograd.grad((model(x) * y).sum(), x, create_graph=True)
        return (torch.sqrt((slope**2).sum(1)) - 1).pow(2).mean()

    return Failing(
        "infinite_slope", "gradient", "sqrt", "torch.sqrt", loss=loss, data=spoiled(y=0.0)
    )


@failure
def distance_between_two_forward_passes():
    def loss(model, x, y):
        return (model(x) - model(x * 2)).pow(2).sum(1).sqrt().mean()

    return Failing("infinite_slope", "gradient", "sqrt", "x * 2", loss=loss, data=spoiled(x=0.0))


@failure
def target_that_is_a_masked_class():
    def loss(model, x, y):
        logits = model(x).masked_fill(x[:, :2] == torch.tensor([7, 8]), -torch.inf)
        return F.cross_entropy(logits, torch.zeros(BATCH, dtype=torch.long))

    where = ("loss", "nll_loss_forward", "F.cross_entropy")
    return Failing("mask_arithmetic", *where, model=net(outputs=2), loss=loss, data=spoiled(x=7.0))


@failure
def batch_whose_classes_all_have_weight_zero():
    def loss(model, x, y):
        return F.cross_entropy(model(x), classes(y), weight=torch.tensor([0.0, 1.0]))

    model, data = net(outputs=2), spoiled(y=-1.0, rows=slice(None))
    where, rows = ("loss", "nll_loss_forward", "F.cross_entropy"), list(range(len(data[0][0])))
    return Failing("empty_reduction", *where, rows=rows, model=model, loss=loss, data=data)


@failure
def label_longer_than_its_frames():
    def loss(model, x, y):
        logs = model(x).view(BATCH, 3, 4).transpose(0, 1).log_softmax(-1)
        labels = torch.where(y == 0, 1, torch.tensor([1, 2, 3]))
        return F.ctc_loss(logs, labels, [3] * BATCH, [3] * BATCH)

    where = ("loss", "_ctc_loss", "F.ctc_loss")
    return Failing(
        "impossible_alignment", *where, model=net(outputs=12), loss=loss, data=spoiled(y=0.0)
    )


class Cube(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return x**3

    @staticmethod
    def backward(context, gradient):
        (x,) = context.saved_tensors
        return 3 * gradient * x**3 / x


@failure
def backward_written_by_hand_in_the_loss():
    def loss(model, x, y):
        return Cube.apply(model(x) * y).mean()

    where = ("gradient", "div", "x**3 / x")
    return Failing("division_by_zero", *where, loss=loss, data=spoiled(y=0.0))


@failure
def adam_in_float16():
    data = [(x.half(), y.half()) for x, y in batches()]
    model = net(lambda h: h * 0).half()
    return Failing(
        "epsilon_underflow",
        "weight",
        layer="hidden",
        op="addcdiv",
        rows=None,
        step=0,
        model=model,
        data=data,
    )


@failure
def weight_overwritten_between_steps():
    def loss(model, x, y):
        if y[ROW] == 0:
            model.head.weight.data[0, 0] = torch.nan
        return squared_error(model, x, y)

    return Failing(
        "changed_outside", "weight", layer="head", rows=None, loss=loss, data=spoiled(y=0.0)
    )


@failure
def optimizer_left_over_from_a_failed_fold():
    def optimizer(model):
        used = adam(model)
        model(torch.ones(1, 4)).backward()
        used.step()
        used.state[model.head.bias]["exp_avg"].fill_(torch.nan)
        return used

    return Failing(
        "bad_optimizer_state", "weight", layer="head", rows=None, step=1, optimizer=optimizer
    )


@failure
def schedule_that_gives_nan():
    def optimizer(model):
        scheduled = adam(model)
        rates = iter([0.01, 0.01, torch.nan, 0.01, 0.01, 0.01])
        scheduled.register_step_post_hook(
            lambda *_: scheduled.param_groups[0].update(lr=next(rates))
        )
        return scheduled

    return Failing("bad_learning_rate", "weight", layer="hidden", rows=None, optimizer=optimizer)
