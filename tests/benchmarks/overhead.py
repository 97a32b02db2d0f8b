"""What recording costs, beside its peers: python -m tests.benchmarks.overhead [--help]

Run it on an idle machine. Every figure is a ratio within this run.
"""

import argparse
import importlib
import multiprocessing
import os

STEPS = {"mlp": 1500, "cnn": 30, "transformer": 70}
OURS = ["plain", "plain again", "full", "light"]
PEERS = ["scalar counts", "check_numerics", "Debugger V2"]
PARTS = ["time", "alone", "long"]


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


def step_time(setups, names, share):
    heading("Step time", "plain, ms", *names[1:], "log bytes per tensor and step")
    for label, workload, xla in setups:
        steps = max(int(STEPS[workload] * share), 5)
        results = in_new_process("turns", "step_times", workload, xla, names, steps)
        cells = [
            f"cannot run ({result['error']})"
            if "error" in result
            else "{:.2f} ({:.2f}-{:.2f})".format(result["ratio"], *result["spread"])
            for result in map(results.get, names[1:])
        ]
        milliseconds = results["plain"]["seconds"] * 1000
        row(label, f"{milliseconds:.1f}", *cells, f"{results['full'].get('bytes', 0):.1f}")


def alone(setups):
    heading(
        "", "plain first step, s", "full", "light", "plain peak, MB", "full", "full, replay=False"
    )
    for label, workload, xla in setups:
        steps = 600 if workload == "mlp" else 30
        plain, full, light = (
            in_new_process("alone", "first_step_and_memory", workload, xla, name, count)
            for name, count in (("plain", steps), ("full", steps), ("light", 10))
        )
        bare = in_new_process("alone", "first_step_and_memory", workload, xla, "no replay", steps)
        firsts = [f"{other['first'] / plain['first']:.2f}" for other in (full, light)]
        peak = plain["peaks"][-1]
        peaks = [f"{other['peaks'][-1] / peak:.2f}" for other in (full, bare)]
        row(label, f"{plain['first']:.1f}", *firsts, f"{peak / 1e6:.0f}", *peaks)


def long_run(steps):
    peaks = in_new_process("alone", "first_step_and_memory", "mlp", True, "full", steps)["peaks"]
    print(f"\nPeak memory at each tenth of {steps:,} steps of mlp under XLA, against the first:")
    print(" ".join(f"{peak / peaks[0]:.3f}" for peak in peaks))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--models", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--xla", nargs="+", choices=["off", "on"], default=["off", "on"])
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--share", type=float, default=1, help="of the usual number of steps")
    arguments = parser.parse_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    setups = [
        (model + ", XLA" * (xla == "on"), model, xla == "on")
        for xla in arguments.xla
        for model in arguments.models
    ]
    if "time" in arguments.parts:
        step_time(setups, OURS + PEERS * (not arguments.no_peers), arguments.share)
    if "alone" in arguments.parts:
        alone(setups)
    if "long" in arguments.parts:
        long_run(int(100_000 * arguments.share))


if __name__ == "__main__":
    main()
