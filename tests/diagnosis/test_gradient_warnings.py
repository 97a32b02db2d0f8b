"""Dead runs, and gradients that vanish or explode, on records of a few numbers."""

import numpy as np
import pytest

from tb_nan_plugin.diagnosis.warnings import find_warnings
from tb_nan_plugin.format.notes import Rescue
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.timeline import FOREVER
from tests.diagnosis.histories import LOSS, TOTAL, changed, noisy, timeline_of, warning_of

STEPS, DEATH = 100, 40
LIVE = noisy(1, STEPS)
SIGNAL, NOTHING = (-LIVE, LIVE), np.zeros(STEPS)


def from_death(value, before=LIVE):
    return changed(before, slice(DEATH, None), value)


def layer(name, *inputs, values=SIGNAL, reached=LIVE, own=LIVE, traits=()):
    """Its output, the gradient that reaches that, and the gradient of its weight."""
    return {
        Tensor(name, "activation", layer=name, inputs=inputs, traits=traits): values,
        Tensor(name, "gradient", "backflow", layer=name): reached,
        Tensor(f"{name}.weight", "gradient", "variable", layer=name): own,
    }


def head(*inputs, **rows):
    return layer("head", *inputs, traits=("output",), **rows)


OFF = {"values": from_death(0), "own": from_death(0)}


def dead(rows, *args):
    found = warning_of("dead_run", {LOSS: LIVE} | rows, *args)
    return found and (found.step, found.tensor)


def test_a_hidden_layer_that_cuts_off_the_output_is_named():
    assert dead(layer("hidden", "x", **OFF) | head("hidden")) == (DEATH, "hidden")


def test_a_layer_is_dead_even_if_the_loss_fell_first():
    assert dead(head("x", **OFF) | {LOSS: LIVE + 1e6 * 0.5 ** np.arange(STEPS)}) == (DEATH, "head")


def test_of_two_dead_layers_the_earlier_death_is_named():
    later = layer("hidden", "x", values=changed(LIVE, slice(50, None), 0), own=from_death(0))
    assert dead(later | head("hidden", **OFF)) == (DEATH, "head")


def test_a_dead_branch_beside_a_live_one_is_no_dead_run():
    assert not dead(layer("side", "x", **OFF) | layer("main", "x") | head("side", "main"))


def test_an_output_that_the_loss_leaves_alone_is_not_dead():
    assert not dead(head("x", reached=NOTHING, **OFF))


def test_a_layer_that_starts_at_0_and_gets_its_gradient_is_not_dead():
    assert not dead(
        layer("hidden", "x", reached=NOTHING, own=NOTHING) | head("hidden", values=NOTHING)
    )


def test_a_layer_that_has_been_off_for_a_few_steps_may_revive():
    briefly = changed(LIVE, slice(-10, None), 0)
    assert not dead(head("x", values=briefly, own=briefly))


@pytest.mark.parametrize(("loss", "expected"), [(0.9, (DEATH, "head")), (0.03, None)])
def test_a_saturated_classifier_is_dead_only_if_it_has_not_learnt(loss, expected):
    pinned = (from_death(0, LIVE / 9), from_death(1, LIVE / 3))
    rows = head("x", values=pinned, own=from_death(1e-8)) | {LOSS: from_death(loss)}
    assert dead(rows) == expected


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        (LIVE + 99 * 0.5 ** np.arange(STEPS), (DEATH, "gradients")),
        (np.ones(STEPS), (DEATH, "gradients")),
        (from_death(0), None),
        (from_death(0.3), None),
        (from_death(-1), None),
    ],
    ids=["differs by batch", "never fell", "solved", "at its minimum", "at a negative floor"],
)
def test_with_totals_alone_the_loss_tells_dead_from_solved(loss, expected):
    assert dead({LOSS: loss, TOTAL: from_death(0)}) == expected


def test_a_norm_that_a_trainer_never_computed_is_no_dead_run():
    assert not dead({Tensor("grad_norm", "gradient", "total", traits=("plain",)): NOTHING})


def test_steps_that_were_undone_are_no_evidence():
    undone = [Rescue(step) for step in range(DEATH, STEPS)]
    for after in (0, 1e9):
        rows = {LOSS: LIVE, TOTAL: from_death(after)}
        assert find_warnings(timeline_of(rows), FOREVER) != []
        assert find_warnings(timeline_of(rows, undone), FOREVER) == []


@pytest.mark.parametrize("name", ["first/kernel", "first.weight", "w1"])
def test_a_starved_first_layer_is_found_whatever_its_weights_are_called(name):
    rows = {Tensor(n, "gradient", "variable"): LIVE * size for n, size in ((name, 1e-9), ("w2", 1))}
    assert warning_of("gradient_vanishing", rows).tensor == name


def test_one_idle_weight_does_not_make_its_layer_starved():
    sizes = {"first/bias": 1e-9, "first/kernel": 1, "head/kernel": 1}
    rows = {Tensor(name, "gradient", "variable"): LIVE * size for name, size in sizes.items()}
    assert not warning_of("gradient_vanishing", rows)


def test_an_adapter_whose_gradient_grows_from_0_is_not_starved():
    rows = layer("down", own=np.arange(STEPS) * 1e-10) | layer("up")
    assert not warning_of("gradient_vanishing", rows)


def test_a_likelihood_that_gets_steeper_as_it_gets_better_is_no_explosion():
    steeper = {TOTAL: np.geomspace(1, 1e5, STEPS)}
    assert warning_of("gradient_explosion", steeper | {LOSS: LIVE})
    assert not warning_of("gradient_explosion", steeper | {LOSS: np.linspace(1, -9, STEPS)})


def test_an_activation_that_is_no_layer_is_placed_by_the_layer_before_it():
    between = {
        Tensor("head:input", "activation"): from_death(0),
        Tensor("head:input", "gradient", "backflow"): LIVE,
    }
    rows = {LOSS: LIVE} | layer("fc1", reached=from_death(0)) | between | head("head:input")
    assert "head:input, after fc1, is 0" in warning_of("dead_run", rows).message
