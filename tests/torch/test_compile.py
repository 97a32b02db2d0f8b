"""Under torch.compile."""

import pytest
import torch
from torch import nn
from torch._dynamo.testing import CompileCounterWithBackend

from tb_nan_plugin import summary
from tb_nan_plugin.torch import Monitor
from tests.torch.failures import spoiled, unbiased
from tests.torch.training import adam, batches, names, net, recorded, run_in, squared_error, train


class Roots(nn.Module):
    def __init__(self, breaks):
        super().__init__()
        self.breaks = breaks

    def forward(self, h):
        if self.breaks:
            torch._dynamo.graph_break()
        return h + (h**2).sum(1, keepdim=True).sqrt()


def the_model(model, optimizer, backend):
    return torch.compile(model, backend=backend), squared_error


def in_place(model, optimizer, backend):
    model.compile(backend=backend)
    return model, squared_error


def one_block(model, optimizer, backend):
    model.middle = torch.compile(model.middle, backend=backend)
    return model, squared_error


def the_loss(model, optimizer, backend):
    error = torch.compile(lambda output, y: (output - y).square().mean(), backend=backend)
    return model, lambda model, x, y: error(model(x), y)


def model_and_loss(model, optimizer, backend):
    return model, torch.compile(squared_error, backend=backend)


def compiled_training(way, breaks, log_dir):
    torch._dynamo.reset()
    torch.manual_seed(0)
    model, counter = unbiased(Roots(breaks)), CompileCounterWithBackend("aot_eager")
    optimizer = adam(model)
    called, loss = way(model, optimizer, counter)
    if log_dir:
        with Monitor(log_dir, model, optimizer):
            train(called, optimizer, spoiled(x=0.0), loss)
    else:
        train(called, optimizer, spoiled(x=0.0), loss)
    return counter.frame_count, counter.op_count


@pytest.mark.parametrize("breaks", [False, True])
@pytest.mark.parametrize("way", [the_model, in_place, one_block, the_loss, model_and_loss])
def test_the_graphs_are_the_same_and_the_failure_is_found(way, breaks, tmp_path):
    assert compiled_training(way, breaks, tmp_path) == compiled_training(way, breaks, None)
    run = run_in(tmp_path)
    found, notes = run.verdict.failure, " ".join(run.verdict.notes)
    assert (found.step, found.phase) == (3, "gradient")
    if way is model_and_loss:
        assert "compile the model instead" in notes and "cannot follow" in notes
    else:
        assert (found.cause, found.layer, found.rows) == ("infinite_slope", "middle", [5])
        assert "hidden" in names(run, "activation")
        assert ("is compiled" in notes) == (way is not the_loss)


def test_a_model_that_was_compiled_before_is_not_compiled_again(tmp_path):
    torch._dynamo.reset()
    model, counter = net(), CompileCounterWithBackend("aot_eager")
    compiled, optimizer = torch.compile(model, backend=counter, fullgraph=True), adam(model)
    train(compiled, optimizer, spoiled()[:1])
    with Monitor(tmp_path, compiled, optimizer):
        train(compiled, optimizer, spoiled(x=torch.nan))
    found = run_in(tmp_path).verdict.failure
    assert (counter.frame_count, found.step, found.cause, found.rows) == (1, 4, "bad_input", [5])


def test_a_whole_step_that_is_compiled_is_still_guarded(tmp_path):
    counts = []
    for watched in (True, False):
        torch._dynamo.reset()
        model, counter = net(), CompileCounterWithBackend("eager")
        optimizer = adam(model)

        @torch.compile(backend=counter)
        def step(x, y, model=model, optimizer=optimizer):
            optimizer.zero_grad()
            squared_error(model, x, y).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()

        monitor = Monitor(tmp_path, model, optimizer, on_failure="skip") if watched else None
        for number, batch in enumerate(spoiled(x=torch.nan)):
            step(*batch)
            if number == 2:
                counts.append(counter.frame_count)
        if monitor:
            monitor.close()
            assert model.head.weight.isfinite().all()
    verdict = run_in(tmp_path).verdict
    assert (verdict.failure.step, verdict.last_step, counts[0]) == (3, 5, counts[1])


def test_a_summary_call_is_part_of_a_whole_graph(tmp_path):
    def named(h):
        summary.tensor("twice", 2 * h.tanh())
        return h

    model = net(named)
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    run = recorded(tmp_path, compiled, adam(model), batches(bad=(3, 5)))
    assert run.series("twice").nan.tolist()[:4] == [0, 0, 0, 6]
    assert run.verdict.failure.cause == "bad_input"
