"""Times several loops that take turns, step by step, in one process."""

import contextlib
import gc
import io
import random
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

from tb_nan_plugin import load
from tests.benchmarks import loops
from tests.benchmarks.writer import background_work

WARM_UP = 3
PARTS = 5  # the spread is that of the ratio over this many stretches of the run


class Runner:
    """One of `loops` in a thread, which takes one step each time it is let go."""

    def __init__(self, loop, name, workload, xla, folder):
        self.name, self.folder, self.error, self.times = name, f"{folder}/{name}", None, []
        self._go, self._done = threading.Semaphore(0), threading.Semaphore(0)
        self._began, self._finishing = None, False
        threading.Thread(target=self._run, args=(loop, workload, xla), daemon=True).start()
        self._done.acquire()

    def _run(self, loop, workload, xla):
        try:
            getattr(loops, loop)(self.name, *loops.build(workload, xla), self.folder, self._turn)
        except Exception as error:
            self.error = type(error).__name__
        self._done.release()

    def _turn(self):
        if self._began:
            self.times.append(time.perf_counter() - self._began)
        self._done.release()
        self._go.acquire()
        self._began = time.perf_counter()
        return self._finishing

    def step(self):
        if not self.error:
            self._go.release()
            self._done.acquire()

    def finish(self):
        self._finishing = True
        self.step()


def step_times(loop, workload, xla, names, steps):
    """For each contender: its ratio to the first, with the spread, or why it cannot run."""
    with tempfile.TemporaryDirectory() as folder, background_work(len(names)) as background:
        runners = [Runner(loop, name, workload, xla, folder) for name in names]
        order = random.Random(0)
        for number in range(WARM_UP + steps):
            if number == WARM_UP:  # Or a timed step pays for the graphs of peers that cannot run.
                gc.collect()
            for runner in order.sample(runners, len(runners)):
                runner.step()
        for runner in runners:
            runner.finish()
        assert not runners[0].error, runners[0].error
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
            if runner.name == "full" and loop != "evaluate":
                (run,) = load(runner.folder).values()
                assert run.verdict.last_step == WARM_UP + steps, "a step was not recorded"
                size = sum(path.stat().st_size for path in Path(runner.folder).rglob("*tfevents*"))
                results["full"]["bytes"] = size / len(run.tensors) / (WARM_UP + steps + 1)
        return results


def skipped_step(workload, xla, failures):
    """The first skipped step and the later ones, each in healthy steps. All fail alike."""
    steps = loops.BAD_EVERY * (failures + 1)
    with (
        tempfile.TemporaryDirectory() as folder,
        background_work(1) as background,
        contextlib.redirect_stderr(io.StringIO()),
    ):
        runner = Runner("fit_with_bad_batches", "skip", workload, xla, folder)
        for _ in range(steps):
            runner.step()
        runner.finish()
        (run,) = load(runner.folder).values()
        assert not runner.error and run.verdict.failure.outcome == "recovered"
    rounds = np.reshape(runner.times, (-1, loops.BAD_EVERY))
    healthy = np.median(rounds[:, :-1])
    # Whatever the later rounds take beyond their healthy steps is put down to the skipped one.
    later = rounds[1:].sum() + background.get("skip", 0) - healthy * rounds[1:, :-1].size
    return rounds[0, -1] / healthy, later / failures / healthy
