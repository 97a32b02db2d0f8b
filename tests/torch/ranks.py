"""One of two gloo processes: python -m tests.torch.ranks RANK FOLDER"""

import sys
from pathlib import Path

import torch
from torch import distributed, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard

from tb_nan_plugin.torch import Monitor
from tests.torch.training import adam, batches, net, squared_error, train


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

    torch.manual_seed(0)
    model, mesh = net(outputs=2), init_device_mesh("cpu", (2,))
    for part in (model.hidden, model):
        fully_shard(part, mesh=mesh)
    optimizer = adam(model)
    with Monitor(folder / "sharded", model, optimizer):
        train(model, optimizer, [(x, y.expand(-1, 2)) for x, y in data[:3]], clip=clip)
        torch.save(model.head.weight.full_tensor().detach(), folder / f"head{rank}")
        train(model, optimizer, [(x, y.expand(-1, 2)) for x, y in data[3:]], clip=clip)
    distributed.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
