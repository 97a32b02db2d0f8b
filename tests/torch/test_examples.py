"""Naming the example behind a batch row. A wrong index is worse than none."""

import math
import random

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils import data
from torch.utils.data import DataLoader, TensorDataset

from tb_nan_plugin.torch import Monitor
from tests.torch.training import adam, net, run_in

BAD = 37


def table():
    x = torch.randn(64, 4, generator=torch.Generator().manual_seed(2))
    y = x.sum(1, keepdim=True)
    x[BAD, 1] = math.nan
    return TensorDataset(x, y)


def shuffled(**options):
    return DataLoader(table(), 8, shuffle=True, **options)


def fit(log_dir, loader, prepare=lambda x, y: (x, y), epochs=1, group=1, model=None):
    """It fetches `group` batches ahead, and accumulates them. Returns the failures."""
    model = model or net()
    optimizer = adam(model)
    with Monitor(log_dir, model, optimizer, on_failure="skip"):
        for _ in range(epochs):
            batches = iter(loader)
            while ahead := [batch for _, batch in zip(range(group), batches, strict=False)]:
                optimizer.zero_grad()
                for batch in ahead:
                    x, y = prepare(*batch)
                    F.mse_loss(model(x), y).backward()
                optimizer.step()
    return run_in(log_dir).verdict.failures


def by_size(examples):
    return data.default_collate(sorted(examples, key=lambda example: example[1].item()))


def noisy(examples):
    x, y = data.default_collate(examples)
    return x * (torch.rand_like(x) > 0.1) + 0 * random.random(), y


def without_some(examples):
    return data.default_collate(examples[1:] + examples[:1] * bool(examples[0][0].isnan().any()))


LOADERS = {
    "workers": lambda: shuffled(num_workers=2),
    "persistent": lambda: shuffled(num_workers=1, persistent_workers=True, prefetch_factor=3),
    "out_of_order": lambda: shuffled(num_workers=2, in_order=False),
    "sampler": lambda: DataLoader(table(), 8, sampler=data.SubsetRandomSampler(range(30, 62))),
    "whole_batches": lambda: DataLoader(
        table(), None, sampler=data.BatchSampler(data.RandomSampler(range(64)), 8, False)
    ),
    "collate": lambda: shuffled(collate_fn=noisy),
    "collate_in_a_worker": lambda: shuffled(collate_fn=noisy, num_workers=1),
}


@pytest.mark.parametrize("loader", LOADERS)
def test_the_index_is_that_in_the_dataset(tmp_path, loader):
    failures = fit(tmp_path, LOADERS[loader](), epochs=2, group=2)
    assert failures[0].epoch == 0
    assert {tuple(failure.examples) for failure in failures} == {(BAD,)}


def test_epoch_and_batch_count_only_what_is_trained_on(tmp_path):
    class Later(data.Sampler):
        sweeps = iter([range(8), range(32), range(8, 64)])

        def __iter__(self):
            return iter(next(self.sweeps))

    loader, model = DataLoader(table(), 8, sampler=Later()), net()
    optimizer = adam(model)
    with Monitor(tmp_path, model, optimizer):
        next(iter(loader))
        for x, y in (batch for _ in range(2) for batch in loader):
            optimizer.zero_grad()
            F.mse_loss(model(x), y).backward()
            optimizer.step()
    failure = run_in(tmp_path).verdict.failure
    assert (failure.step, failure.epoch, failure.batch, failure.rows) == (7, 1, 3, [5])


@pytest.mark.parametrize(
    "prepare",
    [
        lambda x, y: ((x - 0.5) / torch.arange(1, 5), y),
        lambda x, y: (x.bfloat16().float(), 2 * y),
        lambda x, y: (x.flip(0), y.flip(0)),
        lambda x, y: (x.repeat(2, 1), y.repeat(2, 1)),
    ],
)
def test_it_is_followed_through_what_the_loop_does_to_the_batch(tmp_path, prepare):
    assert set(fit(tmp_path, shuffled(), prepare)[0].examples) == {BAD}


def test_tokens_that_are_cut_into_input_and_target_are_followed(tmp_path):
    tokens = torch.randint(49, (64, 41))
    tokens[BAD, 30] = 49
    model = nn.Sequential(nn.Embedding(50, 4), nn.Linear(4, 1), nn.Flatten())
    model[0].register_forward_hook(lambda _, x, output: output / (x[0] != 49)[..., None])
    loader = DataLoader(TensorDataset(tokens), 8, shuffle=True)
    failures = fit(tmp_path, loader, lambda t: (t[:, :-1], t[:, 1:].float()), model=model)
    assert failures[0].examples == [BAD]


class Stream(data.IterableDataset):
    def __iter__(self):
        return iter(table()[n] for n in range(64))


@pytest.mark.parametrize(
    ("loader", "prepare", "reason"),
    [
        (lambda: shuffled(collate_fn=by_size), None, "collate_fn may put"),
        (lambda: shuffled(collate_fn=by_size, num_workers=1), None, "collate_fn may put"),
        (lambda: shuffled(collate_fn=without_some), None, ""),
        (lambda: DataLoader(Stream(), 8), None, "IterableDataset"),
        (shuffled, lambda x, y: (0.7 * x + 0.3 * x.roll(1, 0), y), "mixed its rows"),
        (shuffled, lambda x, y: (x.roll(1, 0).sin(), y.roll(1, 0).sin()), "is not a batch"),
    ],
)
def test_where_it_cannot_be_known_it_is_null_with_the_reason(tmp_path, loader, prepare, reason):
    (failure,) = fit(tmp_path, loader(), *filter(None, [prepare]))
    assert failure.examples is None
    assert any("No example is named" in line and reason in line for line in failure.evidence)


def test_the_order_and_the_random_state_are_untouched(tmp_path):
    def draws(watched):
        torch.manual_seed(0)
        random.seed(0)
        model, loader, seen = net(), shuffled(collate_fn=noisy), []

        def prepare(x, y):
            seen.append(x.nan_to_num().sum().item())
            return x, y

        if watched:
            fit(tmp_path, loader, prepare, epochs=2, model=model)
        for batch in () if watched else (batch for _ in range(2) for batch in loader):
            prepare(*batch)
        return seen, torch.rand(()).item(), random.random()

    assert draws(True) == draws(False)


def test_a_validation_batch_has_its_own_number_and_example(tmp_path):
    model = net().eval()
    with Monitor(tmp_path, model), torch.no_grad():
        for x, y in DataLoader(table(), 8):
            F.mse_loss(model(x), y)
    failure = run_in(tmp_path).verdict.failure
    assert (failure.batch, failure.examples) == (4, [BAD])
