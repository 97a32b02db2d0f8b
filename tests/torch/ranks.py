"""One of two gloo processes: python -m tests.torch.ranks RANK 2 FOLDER"""

import sys
import time
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed, nn
from torch.distributed.algorithms.join import Join
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard

from tb_nan_plugin.recording.torch.guard import cluster
from tb_nan_plugin.torch import Monitor
from tests.torch.training import adam, batches, net, squared_error, train

CAN_SHARD = hasattr(torch.cpu.Stream, "record_event")  # In PyTorch 2.6, FSDP2 needs a GPU.


def clip(parameters):
    nn.utils.clip_grad_norm_(parameters, 1.0)


def main(rank, folder):
    torch.set_num_threads(1)
    distributed.init_process_group("gloo", (folder / "store").as_uri(), rank=rank, world_size=2)
    data = batches(bad=(3, 5) if rank == 1 else None)

    def over_nothing(model, x, y):
        """NaN on one rank, with finite gradients, so the all-reduce tells the other nothing."""
        return (
            squared_error(model, x.nan_to_num(), y)
            + model(x.nan_to_num())[: 8 * x.isfinite().all()].mean()
        )

    for name, loss in (("input", squared_error), ("loss", over_nothing)):
        torch.manual_seed(0)
        model = nn.parallel.DistributedDataParallel(net())
        optimizer = adam(model)
        with Monitor(folder / name, model, optimizer, on_failure="skip"):
            train(model, optimizer, data, loss, clip)
        torch.save([model.state_dict(), optimizer.state_dict()["state"]], folder / f"{name}{rank}")

    for scenario in (
        *[sharded, sharded_guards] * CAN_SHARD,
        uneven_inputs,
        one_rank_s_bad_loss,
        one_spike,
        slow_replay,
        one_monitor,
    ):
        torch.manual_seed(0)
        torch.save(
            scenario(rank, folder / scenario.__name__), folder / f"{scenario.__name__}{rank}"
        )
    distributed.destroy_process_group()


def parallel():
    model = nn.parallel.DistributedDataParallel(net())
    return model, adam(model)


def sharded(rank, folder):
    """Returns a whole weight, as step 2 left it."""
    model, mesh = net(outputs=2), init_device_mesh("cpu", (2,))
    for part in (model.hidden, model):
        fully_shard(part, mesh=mesh)
    optimizer = adam(model)
    data = [(x, y.expand(-1, 2)) for x, y in batches(bad=(3, 5) if rank else None)]
    with Monitor(folder, model, optimizer):
        train(model, optimizer, data[:3], clip=clip)
        head = model.head.weight.full_tensor().detach().clone()
        train(model, optimizer, data[3:], clip=clip)
    return head


def sharded_guards(rank, folder):
    """The shards after a skipped batch, and a twin's.

    One optimizer fails from within, on rank 1.
    """

    class Sour(torch.optim.SGD):
        def step(self):
            super().step()
            shard = self.param_groups[0]["params"][0].data.to_local()
            shard.div_(rank == 0 or self.defaults.get("sweet", True))

    ends, mesh = [], init_device_mesh("cpu", (2,))
    for watched in (True, False):
        torch.manual_seed(0)
        model = fully_shard(net(nn.BatchNorm1d(6), outputs=2), mesh=mesh)
        optimizer = Sour(model.parameters(), 0.1, momentum=0.9)
        data = [(x, y.expand(-1, 2)) for x, y in batches(bad=(3, 5) if rank else None)]
        with Monitor(folder, model, optimizer, on_failure="skip") if watched else nullcontext():
            for step, batch in enumerate(data):
                optimizer.defaults["sweet"] = step != 1
                if watched or step not in (1, 3):
                    train(model, optimizer, [batch], clip=clip)
        ends.append([*(p.detach().to_local() for p in model.parameters()), *model.buffers()])
    return ends


def uneven_inputs(rank, folder):
    model, optimizer = parallel()
    with Monitor(folder, model, optimizer, on_failure="skip"), Join([model]):
        train(model, optimizer, batches(3 + 2 * rank, bad=(1, 0) if rank else None))
    return all(parameter.isfinite().all() for parameter in model.parameters())


def one_rank_s_bad_loss(rank, folder):
    """The ranks pass over it by themselves. Returns the step at which this one stops."""
    model, optimizer = parallel()
    with Monitor(folder, model, optimizer, on_failure="stop") as monitor:
        for step, (x, y) in enumerate(batches(bad=(3, 5) if rank else None)):
            loss = squared_error(model, x, y)
            distributed.all_reduce(bad := loss.detach().isnan().float())
            if not bad:
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
            if monitor.should_stop:
                return step
    return None


def one_spike(rank, folder):
    """Only rank 1's loss leaps: the term has no gradient."""
    model, optimizer = parallel()
    extra = (1e3 * (rank == 1 and step == 90) for step in range(100))
    with Monitor(folder, model, optimizer, on_spike="skip"):
        train(model, optimizer, batches(100), lambda *a: squared_error(*a) + 1 + next(extra))
    return optimizer.state[model.module.head.bias]["step"].item()


def slow_replay(rank, folder):
    """Rank 1's replay would outlast the time for which rank 0 waits. Returns the updates made."""

    def slow_when_run_again(x):
        calls.append(None)
        for _ in range(600 if len(calls) > 4 and x.isnan().any() else 0):
            time.sleep(0.1)
        return x

    calls, model = [], nn.parallel.DistributedDataParallel(net(slow_when_run_again))
    optimizer = adam(model)
    distributed.distributed_c10d._set_pg_timeout(timedelta(seconds=16))
    with Monitor(folder, model, optimizer, on_failure="skip"):
        train(model, optimizer, batches(bad=(3, 5) if rank else None))
    return optimizer.state[model.module.head.bias]["step"].item()


def one_monitor(rank, folder):
    cluster._SECONDS_IN_STEP = 1
    model, optimizer = parallel()
    try:
        with nullcontext() if rank else Monitor(folder, model, optimizer, on_failure="skip"):
            train(model, optimizer, batches(1))
    except RuntimeError as error:
        return str(error)
    return None


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[3]))
