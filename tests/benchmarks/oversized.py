"""`check` on logs with oversized notes, beside one without: python -m tests.benchmarks.oversized

Run it on an idle Linux machine. Each `check` has its own process, and is timed from start to exit.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

from tb_nan_plugin.format import events
from tests import logs
from tests.reading.test_limits import TOO_LARGE
from tests.reading.trainings import train

# `getrusage` would report this process's peak, where that is higher than the child's.
CHECK = """
import sys
from tb_nan_plugin import cli
cli.main(["check", sys.argv[1]])
print(open("/proc/self/status").read())
"""


def seconds_and_megabytes(folder, refused):
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", CHECK, folder], text=True)
    seconds = time.perf_counter() - start
    assert ("past the limits" in " ".join(output.split())) == refused
    return seconds, int(re.search(r"VmHWM:\s+(\d+)", output)[1]) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    print("| Three notes, too many | Time, s | Against none (range) | Peak, MB | Against none |")
    print("| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as root:
        plain = Path(root, "plain")
        train(plain, range(5))
        for what, text in TOO_LARGE.items():
            folder = Path(root, what)
            record = events.record("replay", zlib.compress(text()), 1, 1.0)
            logs.append(train(folder, range(5)), record * 3)
            rounds = [
                (*seconds_and_megabytes(folder, True), *seconds_and_megabytes(plain, False))
                for _ in range(options.rounds)
            ]
            seconds, peak, _, plain_peak = map(statistics.median, zip(*rounds, strict=True))
            ratios = [one[0] / one[2] for one in rounds]
            print(
                f"| {what} | {seconds:.2f} | "
                f"{statistics.median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f}) | "
                f"{peak:.0f} | {peak / plain_peak:.2f} |"
            )


if __name__ == "__main__":
    main()
