"""`tb-numerics compare`, on runs that differ in one thing."""

import json

import pytest
import torch

from tb_nan_plugin.cli import main
from tb_nan_plugin.torch import Monitor
from tests.torch.training import adam, batches, net, train

STEP = 7


def record(folder, change=None, steps=12, first=0, **options):
    def middle(h):
        return (h.bfloat16() if change == "layer" and step >= STEP else h).tanh().float()

    torch.manual_seed(change == "initial_weights")
    model = net(middle)
    optimizer, data = adam(model), batches(first + steps, (STEP, 2) if change == "data" else None)
    train(model, optimizer, data[: (step := 0) + first])
    with Monitor(folder, model, optimizer, **options):
        for step, batch in enumerate(data[first:], first):
            if step == STEP:
                settings = {"setting": {"lr": 0.5}, "update": {"eps": 1.0}}
                optimizer.param_groups[0].update(settings.get(change, {}))
            train(model, optimizer, [batch])
    return str(folder)


def compared(capsys, *arguments):
    status = main(["compare", *arguments, "--json"])
    return status, json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("change", "step", "tensor", "apart"),
    [
        ("data", STEP, "x", STEP),
        ("initial_weights", 0, "hidden", 0),
        ("setting", STEP, "gradients:learning_rate", STEP + 1),
        ("layer", STEP, "middle", None),
        ("update", STEP, "hidden/weight", ...),
    ],
)
def test_what_differs_is_named(tmp_path, capsys, change, step, tensor, apart):
    status, found = compared(capsys, record(tmp_path / "a"), record(tmp_path / "b", change))
    first = found["first_difference"]
    assert (status, first["step"], first["tensor"], first["kind"]) == (1, step, tensor, change)
    assert apart in (..., found["loss_apart_from"])


def test_a_shorter_sampled_run_agrees_with_a_full_one(tmp_path, capsys):
    runs = record(tmp_path / "a", steps=20), record(tmp_path / "b", detail="sampled", exclude="mid")
    status, found = compared(capsys, *runs)
    assert (status, found["first_difference"], found["last_step"]) == (0, None, 11)
    assert "only in the first run" in found["notes"][0]


def test_without_layers_it_says_how_to_learn_which(tmp_path, capsys):
    runs = (record(tmp_path / str(one), one, detail="sampled") for one in (None, "layer"))
    assert main(["compare", *runs]) == 1
    assert 'detail="full"' in capsys.readouterr().out


def test_unusable_input_is_named(tmp_path, capsys):
    early, late = record(tmp_path / "a", steps=3), record(tmp_path / "b", first=5)
    for runs, said in (((early, late), "no step in common"), ((early, tmp_path), "several runs")):
        assert main(["compare", *map(str, runs)]) == 2
        assert said in capsys.readouterr().err
