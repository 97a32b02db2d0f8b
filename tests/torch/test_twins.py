"""Whatever a model does as it runs, a replay leaves the job as a twin with no Monitor has it."""

import contextlib
import random
import threading

import numpy as np
import pytest
import torch
import transformers
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, Dataset

from tb_nan_plugin.torch import Monitor, explain
from tests.torch.ingredients import PUT_BACK, REFUSED
from tests.torch.training import Apply, adam, assert_same, batches, net, run_in, state_of, train

EVERY = PUT_BACK | REFUSED
STEPS, TROUBLE, ROWS = 72, 66, 4


class Examples(Dataset):
    """It augments from a generator of its own. One example is planted, at its turn to be read."""

    def __init__(self, plant, turn):
        self.plant, self.turn, self.read = plant, turn, []
        self.generator = np.random.default_rng(0)

    def __len__(self):
        return 10 * ROWS

    def __getitem__(self, index):
        x = torch.tensor(self.generator.normal(size=4), dtype=torch.float32)
        y = 0.3 * x.sum()[None] + 0.1 * self.generator.normal()
        if len(self.read) == self.turn:
            x, y = (x * torch.nan, y) if self.plant == "nan" else (x, y + 300)
        self.read.append(index)
        return x, y


def outcome(folder, names, plant, options, *, parts_of_step=1, clips=False):
    """All that the job leaves behind. With `options` of None it has no Monitor."""
    folder.mkdir()
    for seed in (torch.manual_seed, random.seed, np.random.seed):
        seed(0)
    parts = [EVERY[name](folder) for name in names]
    layers = [p.layer if isinstance(p.layer, nn.Module) else Apply(p.layer) for p in parts]
    model, steps = net(nn.Sequential(*layers, nn.Tanh())), STEPS if plant == "spike" else 6
    optimizer = adam(model)
    examples = Examples(
        plant, (steps - STEPS + TROUBLE if plant == "spike" else 3) * ROWS * parts_of_step + 2
    )
    loader = DataLoader(examples, ROWS, shuffle=True)
    data = (batch for _ in range(100) for batch in loader)
    with contextlib.ExitStack() as stack:
        for part in parts:
            stack.callback(part.close)
        with (
            Monitor(folder, model, optimizer, **options)
            if options is not None
            else contextlib.nullcontext()
        ):
            for _ in range(steps):
                optimizer.zero_grad()
                for _ in range(parts_of_step):
                    x, y = next(data)
                    F.mse_loss(model(x), y).backward()
                if clips:
                    nn.utils.clip_grad_norm_(model.parameters(), 10)
                optimizer.step()
        python = [examples.read, random.random(), np.random.rand(), [p.state() for p in parts]]
    return [state_of(model, optimizer), torch.get_rng_state()], python


def compared(tmp_path, names, plant, options, **loop):
    """Returns the verdict."""
    watched = outcome(tmp_path / "watched", names, plant, options, **loop)
    plain = outcome(tmp_path / "plain", names, plant, None, **loop)
    assert_same(watched[0], plain[0])
    assert watched[1] == plain[1]
    return run_in(tmp_path / "watched").verdict


def stops(verdict):
    return [note for note in verdict.notes if "the replay stopped" in note]


@pytest.mark.parametrize("name", PUT_BACK)
def test_it_is_replayed_and_put_back(tmp_path, name):
    verdict = compared(tmp_path, [name], "nan", {})
    assert not stops(verdict)
    assert (verdict.failure.step, verdict.failure.rows) == (3, [2])


@pytest.mark.parametrize("name", REFUSED)
def test_the_replay_stops_before_it_and_the_verdict_keeps_its_answer(tmp_path, name):
    verdict = compared(tmp_path, [name], "nan", {})
    (note,) = stops(verdict)
    assert REFUSED[name].name in note and "ingredients.py:" in note
    assert (verdict.failure.step, verdict.failure.cause) == (3, "bad_input")


@pytest.mark.parametrize("seed", range(16))
def test_a_loop_drawn_at_random_ends_as_its_twin_does(tmp_path, seed):
    draw = random.Random(seed)
    names = draw.sample(sorted(PUT_BACK), 4) + draw.sample(sorted(REFUSED), seed % 4 // 3)
    draw.shuffle(names)
    plant, options = (
        draw.choice(["spike", "spike", "nan"]),
        {"detail": draw.choice(["full", "sampled", "light"])},
    )
    loop = {"parts_of_step": draw.choice([1, 2]), "clips": draw.choice([False, True])}
    verdict = compared(tmp_path, names, plant, options, **loop)
    found = [verdict.failure] if plant == "nan" else verdict.spikes
    assert (3 if plant == "nan" else TROUBLE) in [one.step for one in found]
    assert bool(stops(verdict)) == any(name in REFUSED for name in names)


@pytest.mark.parametrize("name", EVERY)
def test_explain_leaves_no_trace(tmp_path, name):
    def state(folder, explains):
        folder.mkdir()
        for seed in (torch.manual_seed, random.seed, np.random.seed):
            seed(0)
        part = EVERY[name](folder)
        model = net(part.layer)
        model(torch.ones(2, 4))
        verdict = explain(model, torch.full((2, 4), torch.nan)) if explains else None
        try:
            return part.state(), verdict
        finally:
            part.close()

    (after, verdict), (before, _) = state(tmp_path / "a", True), state(tmp_path / "b", False)
    assert after == before
    if name in REFUSED:
        (warning,) = verdict.warnings
        assert warning.kind == "incomplete" and REFUSED[name].name in warning.message
    else:
        assert verdict.failure.cause == "bad_input"


@pytest.mark.parametrize("name", ["Llama", "GPT2", "Mixtral"])
def test_a_model_of_hugging_face_s_is_replayed(tmp_path, name):
    sizes = {"vocab_size": 16, "hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    config = getattr(transformers, f"{name}Config")(
        num_attention_heads=2, num_key_value_heads=2, **sizes
    )
    model = transformers.AutoModelForCausalLM.from_config(config).train()
    data = [(torch.randn(3, 4, 16), torch.randint(16, (3, 4))) for _ in range(3)]
    data[2][0][1, 2, 0] = torch.nan
    with Monitor(tmp_path, model):
        train(model, adam(model), data, lambda m, x, y: m(inputs_embeds=x, labels=y).loss)
    verdict = run_in(tmp_path).verdict
    assert not stops(verdict) and verdict.failure.rows == [1] and verdict.failure.trials[0].cured


def test_a_replay_prints_nothing_again(tmp_path, capsys):
    model = net(lambda x: print("called") or x)
    with Monitor(tmp_path, model):
        train(model, adam(model), batches(bad=(3, 1)))
    assert capsys.readouterr().out.count("called") == 6
    assert run_in(tmp_path).verdict.failure.trials


@pytest.mark.parametrize(
    "draw", [np.random.rand, random.random, lambda: torch.rand((), dtype=torch.float64).item()]
)
@pytest.mark.parametrize("middle", [nn.Tanh, nn.Dropout])
def test_another_thread_sees_no_generator_wound_back(tmp_path, draw, middle):
    drawn, done = [], threading.Event()

    def prefetch():
        while not done.wait(2e-4):
            drawn.append(draw())

    model, thread = net(middle()), threading.Thread(target=prefetch)
    thread.start()
    try:
        with Monitor(tmp_path, model, on_failure="skip"):
            train(model, adam(model), batches(bad=(3, 1)))
    finally:
        done.set()
        thread.join()
    assert len(set(drawn)) == len(drawn) > 0
    assert run_in(tmp_path).verdict.failure.rows == [1]


def test_what_another_thread_adds_meanwhile_is_not_taken_back(tmp_path):
    shared, done, count = [], threading.Event(), 0

    def fill():
        nonlocal count
        while not done.wait(2e-4):
            shared.append(None)
            count += 1

    model = net(lambda x: x * (len(shared) >= 0))
    (thread := threading.Thread(target=fill, name="filler")).start()
    try:
        with Monitor(tmp_path, model):
            train(model, adam(model), batches(bad=(3, 1)))
    finally:
        done.set()
        thread.join()
    assert len(shared) == count
    assert "the thread filler" in stops(run_in(tmp_path).verdict)[0]
