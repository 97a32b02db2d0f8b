"""One of DeepSpeed's processes on a CPU: python -m tests.torch.deepspeed_ranks RANK SIZE FOLDER"""

import os
import sys
from contextlib import nullcontext
from pathlib import Path

import torch
from torch.nn import functional as F

from tb_nan_plugin.torch import Monitor
from tests.torch.training import batches, net

STAGES = (0, 1, 2, 3)


def config(stage, precision, parts=1):
    buckets = {"reduce_bucket_size": 1000, "allgather_bucket_size": 1000}
    return {
        "train_micro_batch_size_per_gpu": 8,
        "gradient_accumulation_steps": parts,
        "gradient_clipping": 0.5,
        "steps_per_print": 10**9,
        "zero_optimization": {"stage": stage, **buckets},
        precision: {"enabled": True},
    }


def by_hand(rank, stage, precision, folder=None, bad=None, leave_out=None, parts=1, **options):
    """Returns the weights, and the engine's own losses and norms."""
    import deepspeed

    torch.manual_seed(0)
    model, losses, norms = net(), [], []
    engine, *_ = deepspeed.initialize(
        model=model,
        optimizer=torch.optim.AdamW(model.parameters(), 0.01),
        config=config(stage, precision, parts),
    )
    dtype = next(model.parameters()).dtype
    with Monitor(folder, **options) if folder else nullcontext():
        for step, (x, y) in enumerate(batches(12, bad if rank else None)):
            if step != leave_out:
                loss = F.mse_loss(engine((x + rank).to(dtype)).float(), y)
                engine.backward(loss)
                engine.step()
                losses.append(loss.item())
                norms.append(float(engine.get_global_grad_norm() or 0))
    weights = [getattr(p, "ds_tensor", p).detach().clone() for p in model.parameters()]
    return {"weights": weights, "losses": losses, "norms": norms, "skips": engine.skipped_steps}


def in_transformers(folder):
    from tests.torch.test_trainers import language_trainer, sentences

    torch.manual_seed(0)
    settings = config(2, "bf16") | {"train_micro_batch_size_per_gpu": 4}
    trainer = language_trainer(
        folder, sentences(), deepspeed=settings, bf16=True, max_grad_norm=0.5, logging_steps=1
    )
    trainer.train()
    return [line["grad_norm"] for line in trainer.state.log_history if "grad_norm" in line]


def in_lightning(folder):
    from lightning.pytorch.strategies import DDPStrategy, DeepSpeedStrategy

    from tests.torch.test_trainers import Regressor, lightning_trainer, loader

    class OnCpu(DeepSpeedStrategy):
        """Lightning's own takes only CUDA devices."""

        setup_environment = DDPStrategy.setup_environment
        setup_distributed = DDPStrategy.setup_distributed
        root_device = property(lambda self: torch.device("cpu", self.local_rank))

    buckets = {"reduce_bucket_size": 1000, "allgather_bucket_size": 1000}
    strategy = OnCpu(stage=2, logging_batch_size_per_gpu=8, process_group_backend="gloo", **buckets)
    trainer = lightning_trainer(folder, "skip", strategy=strategy, devices=2, precision="bf16-true")
    model = Regressor()
    trainer.fit(model, loader(batches(bad=(3, 5))))
    return all(parameter.isfinite().all() for parameter in model.parameters())


def main(rank, size, folder):
    os.environ.update(RANK=rank, LOCAL_RANK=rank, WORLD_SIZE=size, LOCAL_SIZE=size)
    import deepspeed

    sys.modules["deepspeed.comm.torch"].build_shm_op = lambda: None  # It would build C++.
    type(deepspeed.get_accelerator()).is_fp16_supported = lambda self: True  # slowly
    rank, found = int(rank), {}
    torch.set_num_threads(1)
    store = (folder / "store").as_uri()
    torch.distributed.init_process_group("gloo", store, rank=rank, world_size=int(size))
    for stage in STAGES:
        at = folder / str(stage)
        found[stage] = {
            "float16": by_hand(rank, stage, "fp16", at / "float16"),
            "float16 twin": by_hand(rank, stage, "fp16"),
            "accumulated": by_hand(rank, stage, "bf16", at / "accumulated", parts=2),
            "skip": by_hand(rank, stage, "bf16", at / "skip", (5, 2), on_failure="skip"),
            "skip twin": by_hand(rank, stage, "bf16", leave_out=5),
        }
    found["lightning"] = in_lightning(folder / "lightning")
    found["transformers"] = in_transformers(folder / "transformers")
    torch.save(found, folder / f"rank{rank}")
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
