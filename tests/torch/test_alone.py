"""Each framework is recorded where the other cannot be imported."""

import os
import subprocess
import sys
from pathlib import Path

from tb_nan_plugin import load

ROOT = Path(__file__).parents[2]
WITHOUT = """
import sys
from importlib.machinery import PathFinder

class Finder(PathFinder):
    @classmethod
    def find_spec(cls, name, *rest):
        return None if name in {names!r} else super().find_spec(name, *rest)

sys.meta_path[sys.meta_path.index(PathFinder)] = Finder
sys.path.append("demo")
"""


def python(missing, program, *arguments):
    command = [sys.executable, "-B", "-c", WITHOUT.format(names=missing) + program, *arguments]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}  # Two would spin against the other tests.
    result = subprocess.run(command, cwd=ROOT, env=one_thread, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_demo_fails_and_its_fix_learns_with_no_tensorflow(tmp_path):
    program = """
import torch_digits
torch_digits.train(sys.argv[1] + "/plain")
torch_digits.train(sys.argv[1] + "/fixed", fixed=True)
import torch.utils.tensorboard, tb_nan_plugin.summary
with torch.utils.tensorboard.SummaryWriter(sys.argv[1] + "/calls") as writer:
    tb_nan_plugin.summary.tensor("x", torch.tensor(0).log(), 7, writer=writer)
"""
    printed = python(("tensorflow", "keras"), program, tmp_path)
    runs = load(tmp_path)
    found = runs["plain/numerics"].verdict.failure
    assert found.cause == "log_of_zero" and "torch.log(" in found.op.source
    assert any("gap in a row of layer 4 is" in line for line in found.evidence)
    assert any("gap in layer 4 is" in w.message for w in runs["plain/numerics"].verdict.warnings)
    assert runs["calls"].verdict.failure.step == 7
    assert runs["fixed/numerics"].verdict.failure is None
    assert int(printed.split()[-1].rstrip("%")) >= 90


def test_recording_pytorch_leaves_tensorflow_unimported(tmp_path):
    program = """
from tests.torch.training import adam, batches, net, recorded
model = net()
print(recorded(sys.argv[1], model, adam(model), batches(bad=(2, 1))).verdict.failure.cause)
print("tensorflow" in sys.modules)
"""
    assert python((), program, tmp_path).split() == ["bad_input", "False"]


def test_tensorflow_is_recorded_with_no_pytorch(tmp_path):
    program = """
from tests.tensorflow.training import data, fit, regressor
print(fit(regressor(), *data(bad=(2, 1)), sys.argv[1]).verdict.failure.cause)
"""
    assert python(("torch",), program, tmp_path).split() == ["bad_input"]
