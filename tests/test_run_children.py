"""`tb-numerics run`, on scripts that train in child processes.

Importing PyTorch takes most of the time, so one script runs all the cases. Each trains for a number
of steps of its own, by which its attempt is known.
"""

import json
import os
import subprocess
import sys

import pytest

from tb_nan_plugin import load

PATIENCE = 240  # seconds, which only a test that fails has to wait
TRAINING = """
import concurrent.futures, json, multiprocessing as mp, multiprocessing.pool, os, signal, sys
import torch, torch._dynamo

torch.set_num_threads(1)
fork = mp.get_context("fork")

def build():
    model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Linear(4, 1))
    return model, torch.optim.SGD(model.parameters(), 0.01)

def train(steps, built=None, bad=None, error=None):
    model, optimizer = built or build()
    for step in range(steps):
        optimizer.zero_grad()
        model(torch.randn(8, 4) * (float("nan") if step == bad else 1)).square().mean().backward()
        optimizer.step()
    if error:
        raise error
    return steps

def in_process(context, *args, **kwargs):
    process = context.Process(target=train, args=args, kwargs=kwargs)
    process.start()
    process.join()
    return process.exitcode

def outcome(call):
    try:
        return call()
    except BaseException as error:
        return type(error).__name__
"""
CHILDREN = """
class Learning(torch.utils.data.Dataset):
    def __len__(self): return 1
    def __getitem__(self, index): return train(40)

def after_fork(leave, *args):
    if not (child := os.fork()):
        train(*args)
        leave(3)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

if __name__ == "__main__":
    seen = {}
    with fork.Pool(2) as pool:
        seen["pool"] = pool.map(train, [2, 3, 4], 1)
    built = build()
    train(5, built)
    with fork.Pool(1) as pool:
        seen["chunk"] = pool.map(train, [6, 7], 2)
        seen["raises"] = outcome(lambda: pool.apply(train, (8,), {"error": KeyError()}))
        seen["handler"] = pool.apply(signal.getsignal, (signal.SIGTERM,)) == signal.SIG_DFL
    with concurrent.futures.ProcessPoolExecutor(1, fork) as executor:
        seen["executor"] = list(executor.map(train, [9, 10]))
    seen["inherits"] = in_process(fork, 11, built)
    seen["exits"] = in_process(fork, 12, error=SystemExit(4))
    seen["fork"] = after_fork(lambda status: os._exit(status), 13, built)
    seen["fork and atexit"] = after_fork(sys.exit, 14)
    with mp.get_context("spawn").Pool(1) as pool:
        seen["spawn"] = pool.apply(train, (15,))
    seen["forkserver"] = in_process(mp.get_context("forkserver"), 16)
    loader = torch.utils.data.DataLoader(Learning(), num_workers=1, multiprocessing_context=fork)
    seen["loader"] = [int(batch) for batch in loader]
    train(12, built)
    print(json.dumps(seen))
"""
STOPS = """
seen = {}
with fork.Pool(1) as pool:
    seen["pool"] = [outcome(lambda: pool.apply(train, (9, None, bad))) for bad in (1, None)]
with concurrent.futures.ProcessPoolExecutor(1, fork) as executor:
    seen["executor"] = [outcome(executor.submit(train, 8, None, bad).result) for bad in (2, None)]
seen["process"] = in_process(fork, 9, bad=3)
with multiprocessing.pool.ThreadPool(1) as pool:
    seen["threads"] = outcome(lambda: pool.apply(train, (9, None, 4)))
print(json.dumps(seen))
"""
FITS = """
import multiprocessing as mp, keras, numpy as np, torch, torch._dynamo

torch.set_num_threads(1)

def fit(steps, value=1.0, on_epoch_end=None):
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    callback = keras.callbacks.LambdaCallback(on_epoch_end=on_epoch_end)
    model.fit(np.full((8 * steps, 4), value), np.ones((8 * steps, 1)), 8, 1, 0, [callback])

fit(2)
with mp.get_context("fork").Pool(1) as pool:
    try:
        pool.apply(fit, (5, np.nan))
    except FloatingPointError:
        pool.map(fit, [3, 4])
    pool.apply_async(fit, (6, 1.0, divmod)).wait()
"""


def launched(folder, script, *options, **environment):
    """What the script printed, and the run that it left."""
    (folder / "train.py").write_text(script)
    command = [sys.executable, "-m", "tb_nan_plugin", "run", *options, "train.py"]
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        cwd=folder,
        env=os.environ | environment,
        timeout=PATIENCE,
    )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    assert done.stderr.count("tensorboard --logdir") == 1
    (run,) = load(folder / "logs").values()
    return json.loads(done.stdout or "null"), run


def endings(run):
    return sorted((attempt.last_step + 1, attempt.ended) for attempt in run.verdict.attempts)


@pytest.fixture(scope="module")
def children(tmp_path_factory):
    return launched(tmp_path_factory.mktemp("children"), TRAINING + CHILDREN)


def test_results_and_exit_codes_are_the_children_s_own(children):
    assert children[0] == {
        "pool": [2, 3, 4],
        "chunk": [6, 7],
        "raises": "KeyError",
        "handler": True,
        "executor": [9, 10],
        "inherits": 0,
        "exits": 4,
        "fork": 3,
        "fork and atexit": 3,
        "spawn": 15,
        "forkserver": 0,
        "loader": [40],
    }


def test_each_training_is_recorded_to_its_last_step_but_none_in_a_loader_s_worker(children):
    lengths = [2, 3, 4, *range(6, 18)]  # The parent's own has 17 steps.
    assert endings(children[1]) == [(n, "error" if n == 8 else "finished") for n in lengths]
    assert [warning.kind for warning in children[1].verdict.warnings] == ["crashed"]


def test_stop_ends_a_task_and_leaves_its_pool_working(tmp_path):
    seen, run = launched(tmp_path, TRAINING + STOPS, "--on-failure", "stop")
    assert seen == {
        "pool": ["FloatingPointError", 9],
        "executor": ["ScriptStopped", 8],
        "process": 1,
        "threads": "FloatingPointError",
    }
    stopped = [(steps, "stopped") for steps in (2, 3, 4, 5)]
    assert endings(run) == [*stopped, (8, "finished"), (9, "finished")]


def test_keras_fits_in_a_pool_are_recorded_and_stopped(tmp_path):
    _, run = launched(tmp_path, FITS, "--on-failure", "stop", KERAS_BACKEND="torch")
    finished = [(steps, "finished") for steps in (2, 3, 4)]
    assert endings(run) == [(1, "stopped"), *finished, (6, "error")]
