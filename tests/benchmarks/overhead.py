"""What recording costs, beside its peers: python -m tests.benchmarks.overhead [--help]

Run it on an idle machine. Every figure is a ratio within this run. Our own figures alone:
--parts time --models mlp cnn transformer --no-peers --no-noise
"""

import argparse
import importlib
import multiprocessing
import os

# Multiples of 50, so that detail="sampled" takes its true share of steps with layers.
STEPS = {"mlp": 1500, "cnn": 50, "transformer": 100, "embedding": 200}
FLOAT_INPUTS = ("mlp", "cnn")  # the models whose batch can hold a NaN
PEERS = ["scalar counts", "check_numerics", "Debugger V2"]
PARTS = ["time", "loop", "validation", "skip", "alone", "long"]


def _call(module, function, *args):
    return getattr(importlib.import_module(f"tests.benchmarks.{module}"), function)(*args)


def in_new_process(*args):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_call, args)


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def step_time(title, loop, setups, names, share):
    logs_steps = loop != "evaluate"
    last = ["log bytes per tensor and step"] if logs_steps else []
    heading(title, "plain, ms", *names[1:], *last)
    for label, workload, xla in setups:
        steps = max(int(STEPS[workload] * share), 5)
        results = in_new_process("turns", "step_times", loop, workload, xla, names, steps)
        cells = [
            f"cannot run ({result['error']})"
            if "error" in result
            else "{:.2f} ({:.2f}-{:.2f})".format(result["ratio"], *result["spread"])
            for result in map(results.get, names[1:])
        ]
        if logs_steps:
            cells.append(f"{results['full'].get('bytes', 0):.1f}")
        row(label, f"{results['plain']['seconds'] * 1000:.1f}", *cells)


def skipped_step(setups, share):
    heading("A skipped step, in healthy steps", "the first", "each later one")
    for label, workload, xla in setups:
        if workload in FLOAT_INPUTS:
            failures = max(int(STEPS[workload] * share / 10), 2)
            first, later = in_new_process("turns", "skipped_step", workload, xla, failures)
            row(label, f"{first:.0f}", f"{later:.1f}")


def alone(setups, share, names):
    firsts = [f"first step, {name}" for name in names if name != "no replay"]
    peaks = [f"peak, {name}" for name in names if name != "light"]
    heading("", "plain first step, s", *firsts, "plain peak, MB", *peaks)
    for label, workload, xla in setups:
        steps = max(int((600 if workload == "mlp" else 30) * share), 10)
        plain, *others = (
            in_new_process("alone", "first_step_and_memory", workload, xla, name, steps)
            for name in ["plain", *names]
        )
        results, peak = dict(zip(names, others, strict=True)), plain["peaks"][-1]
        firsts = [r["first"] / plain["first"] for n, r in results.items() if n != "no replay"]
        peaks = [r["peaks"][-1] / peak for n, r in results.items() if n != "light"]
        ratio = "{:.2f}".format
        cells = [*map(ratio, firsts), f"{peak / 1e6:.0f}", *map(ratio, peaks)]
        row(label, f"{plain['first']:.1f}", *cells)


def long_run(steps):
    peaks = in_new_process("alone", "first_step_and_memory", "mlp", True, "full", steps)["peaks"]
    print(f"\nPeak memory at each tenth of {steps:,} steps of mlp under XLA, against the first:")
    print(" ".join(f"{peak / peaks[0]:.3f}" for peak in peaks))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--models", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--xla", nargs="+", choices=["off", "on"], default=["off", "on"])
    parser.add_argument("--no-peers", action="store_true", help="only our own contenders")
    parser.add_argument("--no-light", action="store_true", help='leave out detail="light"')
    parser.add_argument("--no-noise", action="store_true", help='leave out "plain again"')
    parser.add_argument("--share", type=float, default=1, help="of the usual number of steps")
    arguments = parser.parse_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    setups = [
        (model + ", XLA" * (xla == "on"), model, xla == "on")
        for xla in arguments.xla
        for model in arguments.models
    ]
    parts, share = arguments.parts, arguments.share
    plain = ["plain"] if arguments.no_noise else ["plain", "plain again"]
    ours = ["full", "sampled"] if arguments.no_light else ["full", "sampled", "light"]
    peers = [] if arguments.no_peers else PEERS
    if "time" in parts:
        step_time("Step time of fit", "fit", setups, plain + ours + peers, share)
    if "loop" in parts:
        step_time("A custom loop under Monitor", "custom", setups, plain + ours, share)
    if "validation" in parts:
        step_time("A validation batch", "evaluate", setups, [*plain, "full"], share)
    if "skip" in parts:
        skipped_step(setups, share)
    if "alone" in parts:
        alone(setups, share, [*ours, "no replay"])
    if "long" in parts:
        long_run(int(100_000 * share))


if __name__ == "__main__":
    main()
