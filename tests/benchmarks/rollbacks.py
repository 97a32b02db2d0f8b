"""What a rollback is worth: python -m tests.benchmarks.rollbacks [--only REGEX]

It trains the faulty runs of trainings.py without their fault, with it, and with it under
`rollback=True`. Then it counts the rollbacks of healthy runs.
"""

import argparse
import contextlib
import io
import re
import tempfile
from functools import partial

import numpy as np
import torch

from tb_nan_plugin import load
from tb_nan_plugin.recording.policy.rollback import MOST_IN_A_ROW
from tb_nan_plugin.torch import Monitor
from tests.benchmarks.trainings import FAULTY, HEALTHY, RUNAWAYS

FAULTS = ("spoil", "rate", "meddle")
LAST = 50  # steps, whose median is the final loss


def trained(run, rollback):
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        run(partial(Monitor, folder, detail="sampled", rollback=rollback))
        (found,) = load(folder).values()
        losses, rollbacks = found.series("loss").max, found.verdict.rollbacks
        if len(rollbacks) >= MOST_IN_A_ROW:  # These loops do not look at `should_stop`.
            return losses[rollbacks[MOST_IN_A_ROW - 1].step + 1], found.verdict
        return np.median(losses[-LAST:]), found.verdict


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="")
    only = re.compile(parser.parse_args().only).search
    torch.set_num_threads(1)
    print("| Training | No fault | With harm | With rollback | Steps taken back |")
    for name, one in FAULTY.items():
        if only(name) and one.warning in ("spike", "loss_divergence"):
            sound = {key: value for key, value in one.run.keywords.items() if key not in FAULTS}
            clean, hurt = (
                trained(run, False)[0] for run in (partial(one.run.func, **sound), one.run)
            )
            saved, verdict = trained(one.run, True)
            taken = ", ".join(f"{r.to_step} to {r.step}" for r in verdict.rollbacks[:3])
            taken += ", and it asks to stop" * (one.kind == RUNAWAYS and len(verdict.rollbacks) > 2)
            print(f"| {name} | {clean:.3g} | {hurt:.3g} | {saved:.3g} | {taken} |", flush=True)
    steps, needless = 0, {}
    for name, one in HEALTHY.items():
        if only(name):
            verdict = trained(one.run, True)[1]
            steps += verdict.last_step + 1
            needless |= {name: verdict.rollbacks} if verdict.rollbacks else {}
    print(f"\nRollbacks in {steps:,} healthy steps: {needless or 'none'}")


if __name__ == "__main__":
    main()
