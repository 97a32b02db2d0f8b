"""Counts the hits and the false alarms of the rules for spikes, runaways and steady growth.

    python -m tests.benchmarks.spikes [--logs FOLDER] [--only REGEX] [--verbose]

It trains the small models of trainings.py under a Monitor, which takes some minutes. A folder of
logs is used again: they are judged by their numbers alone, so a rule can be changed between runs.
"""

import argparse
import contextlib
import io
import re
import tempfile
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from tb_nan_plugin.diagnosis.diagnose import diagnose
from tb_nan_plugin.diagnosis.warnings import find_warnings
from tb_nan_plugin.diagnosis.warnings.spike_search import is_watched, sizes_of
from tb_nan_plugin.format.notes import Spike
from tb_nan_plugin.reading.index import read_all
from tb_nan_plugin.recording.layout import Sizes
from tb_nan_plugin.recording.policy.spikes import SpikeGate
from tests.benchmarks.trainings import FAULTY, HEALTHY, TASK


def timeline_of(training, seed, folder):
    if not folder.exists():
        import torch

        from tb_nan_plugin.torch import Monitor

        torch.set_num_threads(1)
        torch.manual_seed(seed)
        with contextlib.redirect_stderr(io.StringIO()):
            training.run(partial(Monitor, folder, detail="full"))
    (timeline,) = read_all(folder).runs["numerics"].timelines
    timeline.notes = [note for note in timeline.notes if not isinstance(note, Spike)]
    return timeline


def through_the_gate(timeline):
    """The steps that the gate takes for spikes, and those at which it rings."""
    gate, spikes, alarms = SpikeGate(skips=False), set(), set()
    for stage in {tensor.stage for tensor in timeline.tensors}:
        columns = timeline.select(lambda t: is_watched(t) and t.stage == stage)  # noqa: B023
        frame = timeline.window(columns)
        sizes = sizes_of([timeline.tensors[column] for column in columns], frame.values)
        for step, values in zip(frame.steps.tolist(), sizes.T.tolist(), strict=True):
            spiked = gate.spikes(str(stage), Sizes(*values))
            _, alarmed = gate.add(str(stage), Sizes(*values), spiked=spiked)
            spikes |= {step} if spiked else set()
            alarms |= {step} if alarmed else set()
    return sorted(spikes), sorted(alarms)


def warned_while_training(timeline, spikes, alarms):
    """The step at which each kind first comes, if the rules run at each alarm and now and then."""
    timeline.files, first = [], {}
    timeline.notes += map(Spike, spikes)
    for step in sorted({*alarms, *range(0, timeline.span[1], 100), timeline.span[1]}):
        for warning in find_warnings(timeline, step):
            first.setdefault(warning.kind, step)
    return first


def measure(name, training, timeline, verbose):
    verdict = diagnose([timeline])
    listed = [step for one in verdict.spikes for step in range(one.step, one.last_step + 1)]
    gated, alarms = through_the_gate(timeline)
    live = warned_while_training(timeline, gated, alarms)
    kinds = {warning.kind for warning in verdict.warnings}
    if verbose:
        print(f"\n{name}: {len(alarms)} alarms, spikes at {listed[:12]}, warned by step {live}")
        print(verdict)
    return Counter(
        runs=1,
        steps=timeline.span[1] + 1,
        planted=len(training.spikes),
        found=len(set(training.spikes) & set(listed)),
        flagged=len(gated),
        alarms=len(alarms),
        due=bool(training.warning),
        came=training.warning in kinds & set(live),
        false=0 if training.may_warn else len(kinds | set(live)),
        differ=len(set(gated) ^ set(listed)),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=Path)
    parser.add_argument("--only", default="")
    parser.add_argument("--verbose", action="store_true")
    options, totals = parser.parse_args(), defaultdict(Counter)
    with tempfile.TemporaryDirectory() as spare:
        for name, training in (HEALTHY | FAULTY).items():
            for seed in range(training.seeds if re.search(options.only, name) else 0):
                timeline = timeline_of(
                    training, seed, Path(options.logs or spare, f"{name}_{seed}")
                )
                counts = measure(f"{name}_{seed}", training, timeline, options.verbose)
                totals[training.kind].update(counts)
    healthy = dict.fromkeys(training.kind for training in HEALTHY.values())
    print("\n| Healthy | Steps | False warnings | Steps taken for spikes | Alarms |")
    for kind in healthy:
        row = (f"{totals[kind][key]:,}" for key in ("steps", "false", "flagged", "alarms"))
        print(f"| {kind}{' (real leaps)' * (kind == TASK)} | {' | '.join(row)} |")
    print("\n| Faulty | Spikes listed | Warnings that were due | False warnings |")
    for kind, counts in totals.items():
        if kind not in healthy:
            hits = "{found} of {planted} | {came} of {due} | {false}".format_map(counts)
            print(f"| {kind} | {hits} |")
    differ = sum(counts["differ"] for counts in totals.values())
    print(f"\nSteps on which the gate and the verdict from the numbers differ: {differ}")


if __name__ == "__main__":
    main()
