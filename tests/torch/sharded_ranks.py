"""One gloo process: python -m tests.torch.sharded_ranks RANK SIZE FOLDER SCENARIO..."""

import os
import sys
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor import DTensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.utils.checkpoint import checkpoint

from tb_nan_plugin.recording.policy import rollback
from tb_nan_plugin.recording.torch.guard import cluster
from tb_nan_plugin.torch import Monitor

STEP, ROW = 3, 5


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(8, 16), nn.Linear(16, 8)

    def forward(self, x):
        return x + self.down(nn.functional.dropout(self.up(x).tanh(), 0.1))


class Model(nn.Module):
    def __init__(self, checkpoints):
        super().__init__()
        self.first, self.second, self.head = Block(), Block(), nn.Linear(8, 4)
        self.checkpoints = checkpoints

    def forward(self, x):
        x = self.first(x) + (x[:, :1] + 100).log()
        if self.checkpoints:
            return self.head(checkpoint(self.second, x, use_reentrant=False))
        return self.head(self.second(x))


def built(name, size):
    torch.manual_seed(0)
    model, mesh = Model("checkpoints" in name), init_device_mesh("cpu", (size,))
    if "tensor_parallel" in name:
        for block in (model.first, model.second):
            parallelize_module(block, mesh, {"up": ColwiseParallel(), "down": RowwiseParallel()})
        return model
    policy = MixedPrecisionPolicy(torch.bfloat16 if "bfloat16" in name else None)
    for part in (model.first, model.second, model):
        fully_shard(part, mesh=mesh, mp_policy=policy)
    return model


def trained(name, rank, size, folder):
    """With no folder, it is the twin: it leaves out by hand the update that a Monitor skips."""
    model, parts = built(name, size), 2 if "accumulates" in name else 1
    optimizer = torch.optim.Adam(model.parameters(), 0.01, foreach=False)
    shared = "all" in name or "tensor_parallel" in name
    data = torch.randn(6, parts, 8, 8, generator=torch.manual_seed(0 if shared else rank))
    if shared or rank == size - 1:
        data[STEP, -1, ROW, 0] = -200
    watched = folder and not ("no_monitor" in name and rank == 0)
    policy = "skip" if "skips" in name else "warn"
    with Monitor(folder, model, optimizer, on_failure=policy) if watched else nullcontext():
        for step, batches in enumerate(data):
            optimizer.zero_grad()
            for x in batches:
                model(x).float().square().mean().backward()
            if folder or policy == "warn" or step != STEP:
                optimizer.step()
    state = model.state_dict()
    whole = {k: v.full_tensor() if isinstance(v, DTensor) else v for k, v in state.items()}
    return whole, torch.get_rng_state()


def rolled_back(name, rank, size, folder):
    """The last rank's shard is thrown far off. Returns the state after the rollback, and before."""
    model, states = built(name, size), []
    optimizer = torch.optim.Adam(model.parameters(), 0.001, foreach=False)
    rollback._PATIENCE = 0
    with Monitor(folder, model, optimizer, rollback=True, detail="light") as monitor:
        for step, x in enumerate(torch.randn(105, 8, 8, generator=torch.manual_seed(rank))):
            if step == 75 and rank == size - 1:
                model.head.weight.data.to_local().mul_(1e3)
            optimizer.zero_grad()
            model(x).square().mean().backward()
            optimizer.step()
            moments = (own["exp_avg"] for own in optimizer.state.values())
            states.append([t.detach().to_local().clone() for t in (*model.parameters(), *moments)])
    (back,) = monitor.verdict.rollbacks
    return states[back.step], states[back.to_step - 1]


def main(rank, size, folder, names):
    torch.set_num_threads(1)
    distributed.init_process_group(
        "gloo", (folder / "store").as_uri(), timedelta(seconds=60), size, rank
    )
    for name in names:
        cluster._SECONDS_IN_STEP = 1 if "no_monitor" in name else 30
        cluster._SECONDS_IN_REPLAY = 3 if "dies" in name else 30
        if "dies" in name and rank == 0:
            meet = cluster.Meeting.meet
            cluster.Meeting.meet = lambda self, *a, meet=meet: (
                os._exit(9) if self._met == 3 else meet(self, *a)
            )
        if name == "rollback":
            ends = rolled_back(name, rank, size, folder / name)
        else:
            ends = [trained(name, rank, size, one) for one in (folder / name, None)]
        torch.save(ends, folder / f"{name}{rank}")
    distributed.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:])
