"""`tb-numerics run`, on scripts that know nothing of it."""

import json
import os
import shlex
import signal
import subprocess
import sys

import pytest

from tb_nan_plugin import load

LOOP = """
import sys, torch
from torch.utils.data import DataLoader, TensorDataset

def train(wrap=lambda model: model, **loading):
    torch.manual_seed(0)
    x, y = torch.randn(64, 4), torch.randn(64, 1)
    x[37, 3] = float("nan")
    model = wrap(torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Linear(4, 1)))
    optimizer = torch.optim.Adam(model.parameters())
    for a, b in DataLoader(TensorDataset(x, y), 8, **loading):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(a), b).backward()
        optimizer.step()
    print("finite" if all(p.isfinite().all() for p in model.parameters()) else "ruined")
"""


@pytest.fixture
def run(tmp_path):
    def run(script, *options, arguments=(), launcher=(), **keywords):
        (tmp_path / "train.py").write_text(script)
        command = [sys.executable, *launcher, "-m", "tb_nan_plugin", "run", *options]
        command += ["train.py"] * ("-m" not in options) + list(arguments)
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, **keywords)

    return run


def verdict_in(folder):
    (found,) = load(folder).values()
    return found.verdict


def test_the_script_sees_what_python_would_give_it(run, tmp_path):
    script = """
import json, sys
loaded = [name for name in ("numpy", "torch", "tensorflow", "keras", "jax") if name in sys.modules]
is_main = sys.modules["__main__"].__dict__ is globals()
print(json.dumps([sys.argv, __name__, __file__, is_main, sys.path, input(), loaded]))
sys.exit(7)
"""
    arguments = ["--logdir", "x", "--", "-m", "--help"]
    done = run(script, arguments=arguments, input="typed\n")
    command = [sys.executable, "train.py", *arguments]
    plain = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, input="typed\n")
    assert (done.returncode, json.loads(done.stdout)) == (7, json.loads(plain.stdout))
    assert "before any training step" in done.stderr and "Monitor(" not in done.stderr
    assert not (tmp_path / "logs").exists()


def test_a_signal_is_the_script_s_own(run):
    done = run("import os, signal; os.kill(os.getpid(), signal.SIGTERM)")
    assert done.returncode == -signal.SIGTERM


def test_a_site_s_own_sitecustomize_still_runs(run, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text("print('site')")
    path = os.pathsep.join([str(tmp_path / "site"), os.environ.get("PYTHONPATH", "")])
    assert run("", env=os.environ | {"PYTHONPATH": path}).stdout == "site\nsite\n"


@pytest.mark.parametrize("target", [["missing.py"], ["-m", "missing"], []])
def test_a_missing_script_is_a_clear_error(tmp_path, target):
    command = [sys.executable, "-m", "tb_nan_plugin", "run", *target]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert "missing" in done.stderr if target else "needs a script" in done.stderr


def test_a_loop_with_spawned_workers_is_guarded_and_told_of(run, tmp_path):
    main = "if __name__ == '__main__': train(num_workers=1, multiprocessing_context='spawn')"
    done = run(LOOP + main, "--on-failure", "skip", "--logdir", "my logs", "-m", "train")
    assert (done.returncode, done.stdout) == (0, "finite\n")
    assert done.stderr.endswith("tensorboard --logdir 'my logs'\n")
    assert verdict_in(tmp_path / "my logs").failure.examples == [37]


def test_stop_ends_the_script_and_lets_it_clean_up(run, tmp_path):
    main = "try: train()\nexcept Exception: print('caught')\nfinally: print('cleaned')"
    done = run(LOOP + main, "--on-failure", "stop")
    assert (done.returncode, done.stdout) == (1, "cleaned\n") and "Traceback" not in done.stderr
    (attempt,) = verdict_in(tmp_path / "logs").attempts
    assert (attempt.last_step, attempt.ended) == (4, "stopped")


def test_a_script_with_its_own_monitor_is_recorded_once(run, tmp_path):
    main = """
from tb_nan_plugin.torch import Monitor
torch.optim.SGD([torch.zeros(1, requires_grad=True)])
with Monitor("own"): train()"""
    done = run(LOOP + main, "--on-failure", "stop")
    assert (done.returncode, done.stdout) == (0, "ruined\n")
    assert done.stderr.endswith("--logdir own\n") and not (tmp_path / "logs").exists()


def test_under_torchrun_the_ranks_are_one_run(run, tmp_path):
    main = """
torch.distributed.init_process_group("gloo")
train(torch.nn.parallel.DistributedDataParallel)
torch.distributed.destroy_process_group()"""
    launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    launcher += ["--nproc-per-node=2"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    done = run(LOOP + main, "--on-failure", "skip", launcher=launcher, env=environment)
    assert done.stdout.count("finite") == 2 and done.stderr.count("tensorboard --logdir") == 1
    verdict = verdict_in(tmp_path / "logs")
    assert (len(verdict.attempts), verdict.failure.step) == (1, 4)


def test_stable_baselines_crashing_on_a_nan_observation_is_a_failure(run, tmp_path):
    script = """
import gymnasium, numpy as np, stable_baselines3

count = iter(range(10**6))
spoil = lambda seen: seen * np.float32("nan") if next(count) == 80 else seen
pendulum = gymnasium.make("Pendulum-v1")
env = gymnasium.wrappers.TransformObservation(pendulum, spoil, pendulum.observation_space)
stable_baselines3.PPO("MlpPolicy", env, n_steps=32, batch_size=16, n_epochs=2, seed=0).learn(200)
"""
    done = run(script)
    assert done.returncode == 1 and "ValueError" in done.stderr
    verdict = verdict_in(tmp_path / "logs")
    assert (verdict.last_step, verdict.failure.cause) == (7, "bad_input")


@pytest.mark.parametrize("backend", ["tensorflow", "jax", "torch"])
def test_a_keras_fit_is_found_and_stopped(run, tmp_path, backend):
    script = """
import keras, numpy as np

x = np.ones((64, 4), "float32")
x[37, 2] = np.nan
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
model.compile("adam", "mse")
model.fit(x, x[:, :1], 8, 2, 0, [keras.callbacks.History()])
print("saved")
"""
    done = run(script, "--on-failure", "stop", env=os.environ | {"KERAS_BACKEND": backend})
    assert (done.returncode, done.stdout) == (1, "")
    assert verdict_in(tmp_path / "logs").failure.examples == [37]
    assert len(list((tmp_path / "logs").rglob("events.*"))) == 1


def test_a_pytorch_loop_and_a_keras_fit_on_torch_are_each_recorded_once(run, tmp_path):
    script = """
import keras, numpy as np

train()
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
model.compile("adam", "mse")
model.fit(np.ones((24, 4)), np.ones((24, 1)), 8, verbose=0)
train()
"""
    done = run(LOOP + script, "--on-failure", "skip", env=os.environ | {"KERAS_BACKEND": "torch"})
    assert (done.returncode, done.stdout.split()) == (0, ["finite", "finite"]), done.stderr
    (found,) = load(tmp_path / "logs").values()
    assert found.series("loss").step.tolist() == [*range(8), *range(3), *range(8)]


def test_a_fault_in_the_launcher_is_reported_once_and_the_script_goes_on(run, tmp_path, lenient):
    script = """
import sys
from tb_nan_plugin.launcher import watching

watching._Watching._with_callback = lambda *_: 1 / 0
sys.path.insert(0, "stand_ins")
import keras
print(keras.Model().fit(1), keras.Model().fit(2))
"""
    (tmp_path / "stand_ins").mkdir()
    (tmp_path / "stand_ins" / "keras.py").write_text("class Model:\n    fit = lambda self, x: x")
    done = run(script)
    assert (done.returncode, done.stdout) == (0, "1 2\n")
    assert done.stderr.count("for a fault in tb_nan_plugin") == 1
    (saved,) = (tmp_path / "logs" / "train").glob("fault_*.txt")
    assert "ZeroDivisionError" in saved.read_text()


def test_launches_are_apart_by_their_arguments_or_their_name(run, tmp_path):
    script = (
        LOOP + "train() if sys.argv[1] == 'bad' else exec(LOOP.replace('nan', '0') + 'train()')"
    )
    script = f"LOOP = {LOOP!r}\n{script}"
    bad, good = run(script, arguments=["bad"]), run(script, "--name", "mine", arguments=["good"])
    assert "FAILED" in bad.stderr and "FAILED" not in good.stderr
    found = {name: one.verdict.status for name, one in load(tmp_path / "logs").items()}
    assert found.pop("mine/numerics") == "healthy"
    ((name, status),) = found.items()
    assert name.startswith("train") and name != "train/numerics" and status == "failed"


def test_any_command_can_start_the_training(tmp_path):
    (tmp_path / "train.py").write_text(LOOP + "train()")
    command = [sys.executable, "-um", "tb_nan_plugin", "run", "--capture-dir", "kept"]
    command += ["sh", "-c", f"{sys.executable} train.py; exit 3"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 3 and done.stderr.count("tensorboard --logdir") == 1
    assert verdict_in(tmp_path / "logs").failure.examples == [37]
    assert list((tmp_path / "kept").rglob("*.npz"))


def test_notify_gets_json_and_a_failing_command_ends_nothing(run, tmp_path):
    code = "import sys; open('told', 'w').write(sys.stdin.read()); sys.exit(3)"
    notify = shlex.join([sys.executable, "-c", code])
    done = run(LOOP + "import os; os.chdir('/'); train()", "--notify", notify, "--rollback")
    assert (done.returncode, done.stdout) == (0, "finite\n") and "with status 3" in done.stderr
    assert json.loads((tmp_path / "told").read_text())["failure"]["examples"] == [37]
    missing = run("", "--notify", "no-such-program --flag")
    assert missing.returncode == 2 and "no command 'no-such-program'" in missing.stderr
