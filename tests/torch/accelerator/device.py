"""The device of these tests: the simulated one, or with TEST_DEVICE=cuda a real one."""

import contextlib
import math
import os
import types

import pytest
import torch

IS_REAL = os.environ.get("TEST_DEVICE") == "cuda"
only_simulated = pytest.mark.skipif(IS_REAL, reason="it needs the simulated device's switches")

if IS_REAL:
    DEVICE, simulated = "cuda", None

    @contextlib.contextmanager
    def counting():
        """As `simulated.counting`. The profiler does not count the bytes that kernels read."""
        cost, activities = types.SimpleNamespace(), torch.profiler.ProfilerActivity
        torch.cuda.synchronize()
        torch.cuda.reset_peak_memory_stats()
        with torch.profiler.profile(activities=[activities.CPU, activities.CUDA]) as profile:
            yield cost
        names = [event.name for event in profile.events()]
        cost.launches = sum("LaunchKernel" in name for name in names)
        cost.reads, cost.uploads = names.count("cudaStreamSynchronize"), 0
        cost.bytes_read, cost.peak_bytes = 0, torch.cuda.max_memory_allocated()

    def limit_memory(size):
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(min(size / torch.cuda.mem_get_info()[1], 1.0))

    live_bytes = torch.cuda.memory_allocated
else:
    from tests.torch.accelerator import simulated

    DEVICE, counting = simulated.NAME, simulated.counting

    def limit_memory(size):
        simulated.capacity = size

    def live_bytes():
        return simulated.live_bytes


def reset():
    limit_memory(math.inf)
    if simulated:
        simulated.capturing = False
