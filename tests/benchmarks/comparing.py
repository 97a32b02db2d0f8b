"""The memory of `compare` on long runs: python -m tests.benchmarks.comparing

Each pair of runs has 11 tensors, and parts only in its last step.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from tb_nan_plugin.format import stats
from tests import logs
from tests.plugin import stories

# The peak of `getrusage` would include that of the parent, from before the exec.
COMPARE = """
import sys, time
from tb_nan_plugin.cli import main
began = time.perf_counter()
assert main(["compare", *sys.argv[1:]]) == 1
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(int(peak.split()[1]) / 1024, time.perf_counter() - began)
"""


def measured(steps):
    with tempfile.TemporaryDirectory() as folder:
        runs, values = [Path(folder, name) for name in "ab"], stories.training(steps)
        for run in runs:
            logs.write_blocks(run, stories.TENSORS, values)
            values[stats.NORM, stories.WEIGHT, -1] *= 2
        said = subprocess.check_output([sys.executable, "-c", COMPARE, *runs], text=True)
    assert f"part at step {steps - 1}." in said
    return [float(word) for word in said.split()[-2:]]


if __name__ == "__main__":
    (short, _), (long, seconds) = measured(1000), measured(1_000_000)
    print(f"1,000 steps: {short:.0f} MiB. A million: {long / short:.2f} times, in {seconds:.1f} s.")
