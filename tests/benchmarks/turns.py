"""Times several `model.fit` calls that take turns, step by step, in one process."""

import contextlib
import gc
import random
import tempfile
import threading
import time
from pathlib import Path
from unittest import mock

import keras
import numpy as np

from tb_nan_plugin import load
from tb_nan_plugin.recording import journal
from tb_nan_plugin.recording.journal import Journal
from tb_nan_plugin.recording.tensorflow.session import Session
from tests.benchmarks import workloads
from tests.benchmarks.contenders import CONTENDERS, batches

WARM_UP = 3
PARTS = 5  # the spread is that of the ratio over this many stretches of the run


class Runner(keras.callbacks.Callback):
    """One `fit` in a thread, which takes one step each time it is let go."""

    def __init__(self, name, workload, xla, folder):
        super().__init__()
        self.name, self.folder, self.error, self.times = name, f"{folder}/{name}", None, []
        self._go, self._done = threading.Semaphore(0), threading.Semaphore(0)
        self._thread = threading.Thread(target=self._fit, args=(workload, xla), daemon=True)
        self._thread.start()
        self._done.acquire()

    def _fit(self, workload, xla):
        try:
            keras.utils.set_random_seed(0)
            model, x, y = getattr(workloads, workload)(xla)
            data = batches(x, y)
            callbacks = [self, *CONTENDERS[self.name](model, self.folder)]
            model.fit(data, steps_per_epoch=10**9, verbose=0, shuffle=False, callbacks=callbacks)
        except Exception as error:
            self.error = type(error).__name__
        self._done.release()

    def on_train_batch_begin(self, batch, logs=None):
        if batch:
            self.times.append(time.perf_counter() - self._began)
        self._done.release()
        self._go.acquire()
        self._began = time.perf_counter()

    def step(self):
        if not self.error:
            self._go.release()
            self._done.acquire()

    def finish(self):
        if not self.error:
            self.model.stop_training = True
        self.step()


@contextlib.contextmanager
def background_work(contenders):
    """Collects the CPU time of our writer thread, by folder, to be added to its contender's.

    A contender trains for only its share of the time, so its clock for writing is slowed to match.
    """
    spent = {}

    def timed(function, folder_of):
        def wrapper(self, *args, **kwargs):
            began = time.thread_time()
            function(self, *args, **kwargs)
            if threading.current_thread().name == "numerics":
                name = Path(folder_of(self)).parent.name
                spent[name] = spent.get(name, 0) + time.thread_time() - began

        return wrapper

    flush = timed(Journal.flush, lambda own: own._file._folder)
    watch = timed(Session._say_warnings, lambda session: session._options.folder)
    with (
        mock.patch.object(journal, "FLUSH_SECONDS", journal.FLUSH_SECONDS * contenders),
        mock.patch.object(Journal, "flush", flush),
        mock.patch.object(Session, "_say_warnings", watch),
    ):
        yield spent


def step_times(workload, xla, names, steps):
    """For each contender: its ratio to plain training, with the spread, or why it cannot run."""
    with tempfile.TemporaryDirectory() as folder, background_work(len(names)) as background:
        runners = [Runner(name, workload, xla, folder) for name in names]
        order = random.Random(0)
        for number in range(WARM_UP + steps):
            if number == WARM_UP:  # Or a timed step pays for the graphs of peers that cannot run.
                gc.collect()
            for runner in order.sample(runners, len(runners)):
                runner.step()
        for runner in runners:
            runner.finish()
        base = np.array(runners[0].times[WARM_UP:])
        results = {}
        for runner in runners:
            if runner.error:
                results[runner.name] = {"error": runner.error}
                continue
            times = np.array(runner.times[WARM_UP:]) + background.get(runner.name, 0) / steps
            parts = zip(np.array_split(times, PARTS), np.array_split(base, PARTS), strict=True)
            ratios = [own.sum() / plain.sum() for own, plain in parts]
            results[runner.name] = {
                "ratio": times.sum() / base.sum(),
                "spread": [min(ratios), max(ratios)],
                "seconds": times.mean(),
            }
            if runner.name == "full":
                (run,) = load(runner.folder).values()
                assert run.verdict.last_step == WARM_UP + steps, "a step was not recorded"
                size = sum(path.stat().st_size for path in Path(runner.folder).rglob("*tfevents*"))
                results["full"]["bytes"] = size / len(run.tensors) / (WARM_UP + steps + 1)
        return results
