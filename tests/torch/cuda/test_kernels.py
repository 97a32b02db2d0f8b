"""With CUDA's own kernels, a Monitor changes nothing and explains a failure."""

import functools

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint

from tests.torch.cuda.training import (
    DEVICE,
    LENGTH,
    ROW,
    ROWS,
    STEP,
    STEPS,
    WIDTH,
    as_its_twin,
    assert_explained,
    loader,
    mlp,
    run,
    train,
)
from tests.torch.training import Apply, run_in


class Attention(nn.Module):
    def __init__(self, backend):
        super().__init__()
        self.backend, self.qkv = backend, nn.Linear(WIDTH, 3 * WIDTH)

    def forward(self, x):
        q, k, v = self.qkv(x[:, 1:]).unflatten(-1, (3, 1, WIDTH)).permute(2, 0, 3, 1, 4)
        with sdpa_kernel(self.backend):
            return F.scaled_dot_product_attention(q, k, v, dropout_p=0.1, is_causal=True)[:, 0]


class Recurrent(nn.Module):
    def __init__(self, kind, **options):
        super().__init__()
        self.rnn = kind(WIDTH, WIDTH, 2, batch_first=True, **options)

    def forward(self, x):
        return self.rnn(x)[0]


class Convolutional(nn.Module):
    def __init__(self):
        super().__init__()
        layers = nn.Sequential(nn.Conv2d(WIDTH, WIDTH, 3, padding=1), nn.BatchNorm2d(WIDTH))
        self.layers = layers.to(memory_format=torch.channels_last)

    def forward(self, x):
        images = x.unflatten(1, (4, -1)).permute(0, 3, 1, 2)
        return self.layers(images).relu_().flatten(2).mT


class Checkpointed(nn.Module):
    def __init__(self, reentrant):
        super().__init__()
        self.inner, self.reentrant = mlp(), reentrant

    def forward(self, x):
        return checkpoint(self.inner, x, use_reentrant=self.reentrant)


BODIES = {
    "dropout": mlp,
    "flash": lambda: Attention(SDPBackend.FLASH_ATTENTION),
    "efficient": lambda: Attention(SDPBackend.EFFICIENT_ATTENTION),
    "cudnn_attention": lambda: Attention(SDPBackend.CUDNN_ATTENTION),
    "encoder": lambda: nn.TransformerEncoderLayer(WIDTH, 2, WIDTH, batch_first=True),
    "lstm": lambda: Recurrent(nn.LSTM),
    "gru": lambda: Recurrent(nn.GRU),
    "batch_norm": Convolutional,
    "checkpoint": lambda: Checkpointed(False),
    "reentrant": lambda: Checkpointed(True),
}


def loop(dtype=None, **data):
    return lambda model, optimizer: train(model, optimizer, loader(**data), dtype)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("name", BODIES)
def test_a_bad_example_is_named(tmp_path, name, dtype):
    verdict = as_its_twin(tmp_path, BODIES[name], loop(dtype))
    assert_explained(verdict)
    assert verdict.failure.examples == [STEP * ROWS + ROW]


@pytest.mark.parametrize("name", BODIES)
def test_a_healthy_run_is_healthy_with_every_row(tmp_path, name):
    verdict = as_its_twin(tmp_path, BODIES[name], loop(torch.bfloat16, planted=None), detail="full")
    assert verdict.status == "healthy", str(verdict)


@pytest.mark.parametrize("name", BODIES)
def test_a_gradient_that_fails_is_traced_to_its_line(tmp_path, name):
    """The whole backward pass is replayed, on the device's own thread."""
    calls = []

    def root(h):
        return h + (h.float().square().sum((1, 2), keepdim=True) * calls[-1]).sqrt()

    def steps(model, optimizer):
        for step, batch in enumerate(loader(planted=None)):
            calls.append(torch.ones(ROWS, 1, 1, device=DEVICE))
            calls[-1][ROW] = step != STEP
            train(model, optimizer, [batch], torch.bfloat16)

    verdict = as_its_twin(tmp_path, lambda: nn.Sequential(BODIES[name](), Apply(root)), steps)
    found = verdict.failure
    assert (found.step, found.cause, found.rows) == (STEP, "infinite_slope", [ROW]), str(verdict)
    assert "sqrt()" in found.op.source


def test_dropout_inside_cudnn_is_not_replayed_and_not_disturbed(tmp_path):
    verdict = as_its_twin(tmp_path, lambda: Recurrent(nn.LSTM, dropout=0.2), loop())
    assert (verdict.failure.step, verdict.failure.cause) == (STEP, "bad_input")
    assert any("cuDNN" in note for note in verdict.notes)


@pytest.mark.parametrize("dtype", [None, torch.float16])
@pytest.mark.parametrize("kind", ["fused", "foreach", "capturable"])
def test_a_skipped_step_is_as_if_its_batch_had_been_left_out(tmp_path, kind, dtype):
    def without(model, optimizer):
        train(model, optimizer, (b for n, b in enumerate(loader()) if n != STEP), dtype)

    trained = functools.partial(run, body=Convolutional, optimizer={kind: True})
    skipped = trained(tmp_path, loop=loop(dtype), on_failure="skip")
    torch.testing.assert_close(skipped, trained(None, loop=without), rtol=0, atol=0)
    verdict = run_in(tmp_path).verdict
    assert_explained(verdict)
    assert (verdict.failure.outcome, verdict.last_step) == ("recovered", STEPS - 1)


def test_a_triton_kernel_is_blamed_for_what_it_writes(tmp_path):
    from tests.torch.cuda.triton_exp import Exp

    def body():
        return Apply(lambda x: Exp.apply(x.abs()))

    found = as_its_twin(tmp_path, body, loop(planted=1e4)).failure
    assert (found.step, found.layer, found.op.type) == (STEP, "body", "a custom kernel")


def test_flex_attention_is_replayed(tmp_path):
    from torch.nn.attention.flex_attention import flex_attention

    def attend(x):
        heads = x.view(len(x), 1, LENGTH, WIDTH)
        return compiled(heads, heads, heads)[:, 0]

    compiled = torch.compile(flex_attention)
    assert_explained(as_its_twin(tmp_path, lambda: Apply(attend), loop()))
