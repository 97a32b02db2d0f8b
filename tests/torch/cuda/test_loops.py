"""Loops that use what only a GPU has: pinned batches, streams, graphs and NCCL."""

import queue
import threading

import pytest
import torch
from torch import distributed, nn
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard
from torch.nn import functional as F

from tb_nan_plugin.torch import Monitor
from tests.torch.cuda.training import (
    DEVICE,
    ROW,
    ROWS,
    STEP,
    STEPS,
    Classifier,
    Sequences,
    as_its_twin,
    assert_explained,
    loader,
    mlp,
    train,
)
from tests.torch.training import run_in


def on(data):
    return lambda model, optimizer: train(model, optimizer, data())


@pytest.mark.parametrize("pin_memory", [False, True])
@pytest.mark.parametrize("persistent", [False, True])
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_are_left_alone_and_the_example_is_named(tmp_path, start, persistent, pin_memory):
    def epochs():
        data = loader(
            multiprocessing_context=start, persistent_workers=persistent, pin_memory=pin_memory
        )
        return (batch for _ in range(2) for batch in data)

    verdict = as_its_twin(tmp_path, mlp, on(epochs))
    assert_explained(verdict)
    assert verdict.failure.examples == [STEP * ROWS + ROW]


def test_a_batch_that_is_uploaded_ahead_on_another_stream(tmp_path):
    def prefetched():
        stream, ready = torch.cuda.Stream(), None
        for batch in loader():
            with torch.cuda.stream(stream):
                coming = [tensor.to(DEVICE, non_blocking=True) for tensor in batch]
            if ready:
                yield ready
            torch.cuda.current_stream().wait_stream(stream)
            for tensor in (ready := coming):
                tensor.record_stream(torch.cuda.current_stream())
        yield ready

    assert_explained(as_its_twin(tmp_path, mlp, on(prefetched)))


def test_a_thread_of_the_user_s_that_uploads_batches(tmp_path):
    def prefetched():
        def fill():
            for batch in loader(num_workers=0):
                waiting.put([tensor.to(DEVICE) for tensor in batch])
            waiting.put(None)

        waiting = queue.Queue(1)
        threading.Thread(target=fill).start()
        return iter(waiting.get, None)

    assert_explained(as_its_twin(tmp_path, mlp, on(prefetched)))


def test_passes_on_a_side_stream_are_read_only_when_they_are_done(tmp_path):
    """The stream is kept busy, so a read that did not wait for it would find stale memory."""

    def steps(model, optimizer):
        side = torch.cuda.Stream()
        for x, y in loader():
            optimizer.zero_grad()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                torch.cuda._sleep(10**8)
                loss = F.cross_entropy(model(x.to(DEVICE)), y.to(DEVICE))
                loss.backward()
            torch.cuda.current_stream().wait_stream(side)
            optimizer.step()
            losses.append(loss.item())

    losses = []
    assert_explained(as_its_twin(tmp_path, mlp, steps))
    assert run_in(tmp_path).series("loss", "loss").max[:STEP] == pytest.approx(losses[:STEP])


@pytest.mark.parametrize("dropout", [0.0, 0.3])
@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_a_model_that_inductor_has_compiled(tmp_path, mode, dropout):
    def compiled(model):
        torch._dynamo.reset()
        return torch.compile(model, mode=mode)

    assert_explained(as_its_twin(tmp_path, lambda: mlp(dropout), on(loader), wrap=compiled))


def test_graph_trees_outlive_a_sampled_step(tmp_path):
    def compiled(model):
        torch._dynamo.reset()
        model.body.compile(mode="reduce-overhead")
        return model

    verdict = as_its_twin(tmp_path, mlp, on(lambda: loader(None, steps=55)), wrap=compiled)
    assert (verdict.failure, verdict.last_step) == (None, 54)


def test_a_part_of_the_model_that_is_a_graph(tmp_path):
    def graphed(model):
        sample = torch.randn_like(Sequences().x[:ROWS], device=DEVICE, requires_grad=True)
        torch.cuda.make_graphed_callables(model.body, (sample,))
        return model

    found = as_its_twin(tmp_path, mlp, on(loader), wrap=graphed).failure
    assert (found.step, found.cause, found.rows) == (STEP, "bad_input", [ROW])


def test_a_whole_step_that_is_captured(tmp_path):
    def steps(model, optimizer):
        def step():
            F.cross_entropy(model(x), y).backward()
            optimizer.step()

        data, side, graph = list(loader(None)), torch.cuda.Stream(), torch.cuda.CUDAGraph()
        x, y = (tensor.to(DEVICE) for tensor in data[0])
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(3):
                optimizer.zero_grad()
                step()
        torch.cuda.current_stream().wait_stream(side)
        optimizer.zero_grad()
        with torch.cuda.graph(graph):
            step()
        for batch in data:
            x.copy_(batch[0]), y.copy_(batch[1])
            graph.replay()

    verdict = as_its_twin(tmp_path, mlp, steps, optimizer={"capturable": True})
    assert any("CUDA graph" in note for note in verdict.notes), str(verdict)


@pytest.fixture
def nccl(tmp_path, monkeypatch):
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")
    torch.cuda.set_device(0)
    distributed.init_process_group("nccl", (tmp_path / "store").as_uri(), rank=0, world_size=1)
    yield
    distributed.destroy_process_group()


@pytest.mark.parametrize(
    "wrap", [nn.parallel.DistributedDataParallel, FullyShardedDataParallel, fully_shard]
)
def test_a_step_is_skipped_under_nccl(tmp_path, nccl, wrap):
    model = wrap(Classifier(mlp()).to(DEVICE))
    optimizer = torch.optim.AdamW(model.parameters())
    with Monitor(tmp_path, model, optimizer, on_failure="skip"):
        train(model, optimizer, loader(), torch.bfloat16)
    verdict = run_in(tmp_path).verdict
    found = verdict.failure
    assert (found.step, found.cause, found.outcome) == (STEP, "bad_input", "recovered"), verdict
    assert all(state["step"] == STEPS - 1 for state in optimizer.state.values())
