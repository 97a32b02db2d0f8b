"""Naming the example behind a batch row. A wrong index is worse than none."""

import math
import random
import re
import weakref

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
    examples.sort(key=lambda example: example[1].item())
    return data.default_collate(examples)


def noisy(examples):
    x, y = data.default_collate(examples)
    return x * (torch.rand_like(x) > 0.1) + 0 * random.random(), y


def without_some(examples):
    return data.default_collate(examples[1:] + examples[:1] * bool(examples[0][0].isnan().any()))


def stacked(examples):
    return tuple(map(torch.stack, zip(*examples, strict=True)))


def mixup(x, y):
    return 0.7 * x + 0.3 * x.roll(1, 0), y


class Rows(data.Dataset):
    def __init__(self, *tensors):
        self.tensors, self.loaded = tensors or table().tensors, []

    def __len__(self):
        return len(self.tensors[0])

    def __getitem__(self, index):
        self.loaded.append(index)
        return tuple(tensor[index] for tensor in self.tensors)


class SortsIndices(Rows):
    def __getitems__(self, indices):
        indices.sort()
        return [self[index] for index in indices]


class SortsSlices(Rows):
    def __getitem__(self, indices):
        return super().__getitem__(sorted(indices))


class Forwards(data.Dataset):
    inner = SortsIndices()

    def __len__(self):
        return 64

    def __getattr__(self, name):
        return getattr(self.inner, name)


def whole_batches(dataset):
    return DataLoader(
        dataset, None, sampler=data.BatchSampler(data.RandomSampler(dataset), 8, False)
    )


LOADERS = {
    "workers": lambda: shuffled(num_workers=2),
    "persistent": lambda: shuffled(num_workers=1, persistent_workers=True, prefetch_factor=3),
    "out_of_order": lambda: shuffled(num_workers=2, in_order=False),
    "sampler": lambda: DataLoader(table(), 8, sampler=data.SubsetRandomSampler(range(30, 62))),
    "whole_batches": lambda: whole_batches(table()),
    "subset": lambda: DataLoader(data.Subset(table(), range(48)), 8, shuffle=True, num_workers=1),
    "collate": lambda: shuffled(collate_fn=stacked),
    "collate_that_masks": lambda: shuffled(collate_fn=noisy),
    "collate_that_sorts": lambda: shuffled(collate_fn=by_size),
    "collate_that_drops": lambda: shuffled(collate_fn=without_some),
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
        (lambda: DataLoader(Stream(), 8), None, "IterableDataset"),
        (shuffled, mixup, "mixed its rows"),
        (shuffled, lambda x, y: (x.roll(1, 0).sin(), y.roll(1, 0).sin()), "is not a batch"),
    ],
)
def test_where_it_cannot_be_known_it_is_null_with_the_reason(tmp_path, loader, prepare, reason):
    (failure,) = fit(tmp_path, loader(), *filter(None, [prepare]))
    assert failure.examples is None
    assert any("No example is named" in line and reason in line for line in failure.evidence)


@pytest.mark.parametrize(
    "loader",
    [
        lambda: DataLoader(SortsIndices(), 8, shuffle=True),
        lambda: DataLoader(data.Subset(SortsIndices(), range(64)), 8, shuffle=True, num_workers=1),
        lambda: DataLoader(Forwards(), 8, shuffle=True),
        lambda: whole_batches(SortsSlices()),
        lambda: shuffled(collate_fn=by_size, num_workers=1),
        lambda: shuffled(collate_fn=lambda examples: mixup(*stacked(examples))),
    ],
)
def test_where_the_order_is_not_known_the_whole_batch_is_listed(tmp_path, loader):
    (failure,) = fit(tmp_path, loader())
    (listed,) = re.findall(r"the sampler asked for ([\d, ]+)", " ".join(failure.evidence))
    indices = [int(index) for index in listed.split(",")]
    assert failure.examples is None and len(indices) == 8 and BAD in indices


def images():
    """The NaN lies in a patch that few samples of a row would hit."""
    x = torch.randn(64, 400, generator=torch.Generator().manual_seed(2))
    x[BAD, 302] = math.nan
    return DataLoader(TensorDataset(x, x[:, :1].clone()), 8, shuffle=True)


def cutmix(x, y):
    x[:, 301:305] = x.roll(1, 0)[:, 301:305]
    return x, y


@pytest.mark.parametrize(
    ("prepare", "named"),
    [
        (lambda x, y: (x, y), [BAD]),
        (lambda x, y: (x.tanh().flip(1), y), [BAD]),
        (cutmix, None),
        (lambda x, y: cutmix(2 * x + 1, y), None),
    ],
)
def test_a_nan_is_traced_to_the_row_in_which_it_was_loaded(tmp_path, prepare, named):
    (failure,) = fit(tmp_path, images(), prepare, model=nn.Linear(400, 1))
    assert failure.examples == named


def padded(examples):
    rows, y = zip(*examples, strict=True)
    x = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_side="left")
    return F.pad(x, (4 - x.size(1), 0)), torch.tensor(y)[:, None]


@pytest.mark.parametrize(
    ("collate", "prepare", "named"),
    [
        (padded, None, [250]),
        (lambda examples: padded(examples[::-1]), None, None),
        (lambda examples: mixup(*padded(examples)), None, None),
        (padded, mixup, None),
    ],
)
def test_a_spike_names_its_example_only_if_the_rows_are_the_examples(
    tmp_path, collate, prepare, named
):
    torch.manual_seed(0)
    rows = [torch.randn(2 + index % 3) for index in range(320)]
    examples = [(row, row.sum().item()) for row in rows]
    rows[250] *= 1e4
    loader = DataLoader(examples, 8, collate_fn=collate)
    fit(tmp_path, loader, *filter(None, [prepare]), model=nn.Linear(4, 1))
    (spike,) = (spike for spike in run_in(tmp_path).verdict.spikes if spike.step == 31)
    assert spike.examples == named
    assert ("No example is named" in spike.reason) == (named is None)


def test_nothing_is_loaded_again_or_kept_alive(tmp_path):
    dataset, given = Rows(), []

    def collate(examples):
        given.extend(weakref.ref(x) for x, _ in examples)
        return stacked(examples)

    def prepare(x, y):
        assert not any(example() is not None for example in given)
        return x, y

    (failure,) = fit(tmp_path, DataLoader(dataset, 8, collate_fn=collate), prepare)
    assert (failure.examples, dataset.loaded, len(given)) == ([BAD], list(range(64)), 64)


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
