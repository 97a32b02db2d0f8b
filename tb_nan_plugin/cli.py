"""The `tb-numerics` command."""

import argparse
import contextlib
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn, get_args

from tb_nan_plugin import __version__
from tb_nan_plugin.diagnosis.findings import public
from tb_nan_plugin.diagnosis.text.report import printable, report
from tb_nan_plugin.diagnosis.text.wording import listing
from tb_nan_plugin.diagnosis.verdict import Verdict
from tb_nan_plugin.format.files import is_remote
from tb_nan_plugin.format.schema import PHASES
from tb_nan_plugin.format.timeline import FOREVER
from tb_nan_plugin.launcher import notify
from tb_nan_plugin.launcher.closing import closing_words
from tb_nan_plugin.launcher.launch import end_as, launch
from tb_nan_plugin.reading.compare import TOLERANCE, NothingInCommon, compare, latest_of
from tb_nan_plugin.reading.export import csv_pieces
from tb_nan_plugin.reading.index import read_all
from tb_nan_plugin.reading.run_log import RunLog
from tb_nan_plugin.recording.policy.options import Detail, OnFailure, OnSpike, check_options

__all__ = ["main"]

_NO_FAILURE, _FAILURE, _UNUSABLE, _INTERRUPTED = 0, 1, 2, 130
_JSON_VERSION = 1
_ONLY_EARLIER = (
    "tb-numerics: the exit status is 1 because of an earlier attempt. Pass --latest to judge each "
    "training by its latest."
)
_RUN_OPTIONS = {
    "on_failure": (OnFailure, "what to do at a step that fails"),
    "on_spike": (OnSpike, "what to do at a step that spikes"),
    "detail": (Detail, "in which steps layers are recorded"),
}
_FAIL_ON: dict[str, Callable[[Verdict], bool]] = {
    "failure": lambda verdict: verdict.status == "failed",
    "unrecovered": lambda verdict: verdict.stands,
    "warning": lambda verdict: verdict.status != "healthy",
}


class _Unusable(Exception):
    pass


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if arguments.action is _run:
            _run(arguments)
        if arguments.action is _compare:
            return _compare(arguments)
        code: int = arguments.action(_read(arguments.logdir, arguments.run), arguments)
    except (_Unusable, NothingInCommon, OSError) as error:
        print(f"tb-numerics: {printable(str(error))}", file=sys.stderr)
        return _UNUSABLE
    except KeyboardInterrupt:
        return _INTERRUPTED
    return code


@contextlib.contextmanager
def _until_the_pipe_closes() -> Iterator[None]:
    """`| head` ends the output early. It changes no exit status."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tb-numerics", description="Say when, where and why a training run went NaN."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="{run,check,compare,export}")
    _add_run(commands.add_parser("run", allow_abbrev=False, help="record a script as it is"))
    check = commands.add_parser(
        "check",
        help="print each run's verdict",
        description="Exit status: 0 if no run failed, 1 if one did (see --fail-on), 2 for "
        "unusable input.",
    )
    _add_compare(commands.add_parser("compare", help="find where two runs part"))
    export = commands.add_parser("export", help="print every recorded step as CSV")
    for command, action in ((check, _check), (export, _export)):
        command.set_defaults(action=action)
        command.add_argument("logdir", help="a log folder, or one log file")
        command.add_argument("--run", type=_pattern, metavar="REGEX", help="only matching runs")
    check.add_argument("--json", action="store_true", help="print strict JSON")
    check.add_argument(
        "--latest", action="store_true", help="judge each training by its latest attempt"
    )
    check.add_argument(
        "--fail-on",
        choices=_FAIL_ON,
        default="failure",
        help="exit with 1 for any failure (the default), only for a failure that still stands, "
        "or for a warning too",
    )
    export.add_argument("--tensor", type=_pattern, metavar="REGEX", help="only matching tensors")
    export.add_argument("--phase", choices=PHASES, help="only this phase")
    export.add_argument(
        "--steps",
        type=_steps,
        default=(-FOREVER, FOREVER),
        metavar="FIRST:LAST",
        help="one step, or a range that includes both ends; either may be left out",
    )
    return parser


def _run(arguments: argparse.Namespace) -> NoReturn:
    options = {
        key: vars(arguments)[key]
        for key in (*_RUN_OPTIONS, "replay", "rollback", "include", "exclude")
    }
    try:  # A script may change its directory before it trains.
        options["capture_dir"] = arguments.capture_dir
        options["capture_dir"] = check_options(arguments.logdir, options).capture_dir
        if arguments.notify is not None:
            options["notify"] = notify.split(arguments.notify), os.getcwd()
    except ValueError as error:
        raise _Unusable(error) from None
    given, is_module = [*(arguments.m or ()), *arguments.script], arguments.m is not None
    orders, status = launch(arguments.logdir, arguments.name, options, given, is_module=is_module)
    if orders.process:
        print(closing_words(orders, (), may_lack_hooks=not status), file=sys.stderr, flush=True)
    end_as(status)


def _add_run(run: argparse.ArgumentParser) -> None:
    run.description = "Runs a script or any command, records it, and ends with its exit status."
    run.usage = "%(prog)s [options] (SCRIPT | -m MODULE | COMMAND) [ARGS ...]"
    run.set_defaults(action=_run)
    run.add_argument("--logdir", default="logs", help="the log goes to LOGDIR/NAME (logs)")
    run.add_argument("--name", help="by default the script's name, and a hash of its arguments")
    run.add_argument(
        "--capture-dir", metavar="DIR", help="where to save a failing batch and its state"
    )
    run.add_argument(
        "--no-replay", dest="replay", action="store_false", help="never run a step again"
    )
    run.add_argument(
        "--rollback", action="store_true", help="go back to a snapshot when harm outlasts its step"
    )
    run.add_argument(
        "--notify", metavar="COMMAND", help="run at each event, with the verdict's JSON on stdin"
    )
    for flag, text in (
        ("--include", "only these layers get rows"),
        ("--exclude", "these get none"),
    ):
        run.add_argument(flag, action="append", metavar="REGEX", help=text)
    for key, (values, text) in _RUN_OPTIONS.items():
        choices = get_args(values)
        flag = f"--{key.replace('_', '-')}"
        run.add_argument(flag, choices=choices, default=choices[0], help=f"{text} ({choices[0]})")
    run.add_argument("-m", nargs=argparse.REMAINDER, help="a module, and its arguments")
    run.add_argument(
        "script", nargs=argparse.REMAINDER, help="a script or a command, and its arguments"
    )


def _add_compare(command: argparse.ArgumentParser) -> None:
    command.description = "Exit status: 0 if the runs agree, 1 if not, 2 for unusable input."
    command.set_defaults(action=_compare)
    command.add_argument("runs", nargs=2, metavar="RUN", help="a run's folder")
    command.add_argument(
        "--tolerance", type=_share, default=TOLERANCE, help=f"relative ({TOLERANCE:g})"
    )
    command.add_argument("--json", action="store_true", help="print strict JSON")


def _compare(arguments: argparse.Namespace) -> int:
    logs = list(map(_one_run, arguments.runs))
    found = compare(latest_of(logs[0]), latest_of(logs[1]), arguments.tolerance)
    for folder, log in zip(arguments.runs, logs, strict=True):
        if len(log.timelines) > 1:
            found.notes.append(f"Of the attempts in {folder}, the latest was compared.")
        if log.damage:
            found.notes.append(f"A part of {folder} cannot be read, and was not compared.")
    with _until_the_pipe_closes():
        if arguments.json:
            print(
                json.dumps({"version": _JSON_VERSION, **public(found)}, indent=2, allow_nan=False)
            )
        else:
            print(*map(printable, [*found.sentences, *found.notes]), sep="\n")
    return _FAILURE if found.first_difference else _NO_FAILURE


def _one_run(folder: str) -> RunLog:
    """Beside a trainer's own logs, it is ours."""
    logs = _read(folder, None)
    logs = [log for log in logs if log.is_record] or logs
    if len(logs) > 1:
        names = listing(log.name for log in logs)
        raise _Unusable(f"{folder} has several runs: {names}. Give the folder of one.")
    _require_readable(logs, folder)
    return logs[0]


def _share(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= float(text) < 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is no number from 0 to below 1: try 1e-3")


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is no regular expression: {error}") from None


def _steps(text: str) -> tuple[int, int]:
    if match := re.fullmatch(r"(\d{0,18})(:?)(\d{0,18})", text):
        first = int(match[1] or -FOREVER)
        last = int(match[3] or FOREVER) if match[2] else first
        if text and first <= last and (match[2] or not match[3]):
            return first, last
    raise argparse.ArgumentTypeError(f"{text!r} is no range of steps: try 720, 700:720 or 700:")


def _read(logdir: str, pattern: re.Pattern[str] | None) -> list[RunLog]:
    terminal, shown = sys.stderr.isatty(), False
    due = time.monotonic() + (0.5 if terminal else 5)

    def progress(done: int, total: int) -> None:
        nonlocal due, shown
        if time.monotonic() >= due:
            due, shown = time.monotonic() + (0.1 if terminal else 5), True
            line = f"Reading: {done / 1e6:,.0f} of {total / 1e6:,.0f} MB"
            print(line, end="\r" if terminal else "\n", file=sys.stderr, flush=True)

    passed_over = []

    def wanted(name: str) -> bool:
        if pattern and not pattern.search(name):
            passed_over.append(name)
            return False
        return True

    runs = read_all(logdir, progress, wanted).runs
    if shown and terminal:
        print("\x1b[K", end="", file=sys.stderr, flush=True)
    if not runs and passed_over:
        raise _Unusable(f"--run matches no run. The runs are: {', '.join(sorted(passed_over))}")
    if not runs:
        raise _Unusable(
            f"{logdir} has no event file with numerics, scalars or histograms, no "
            "trainer_state.json, and no metrics.csv in UTF-8 with a step column. "
            "Give the folder that you pass to tensorboard --logdir."
        )
    return list(runs.values())


def _require_readable(logs: list[RunLog], logdir: str) -> None:
    # A request that failed may hide any number of runs, and may pass when it is tried again.
    unreadable = [log for log in logs if log.too_new or (log.unlisted and is_remote(logdir))]
    if not any(line.span or line.notes for log in logs for line in log.timelines):
        unreadable += logs
    for log in unreadable:
        reasons = "; ".join(dict.fromkeys(damage.reason for damage in log.verdict.gaps))
        raise _Unusable(f"run {log.name!r} cannot be read: {reasons or 'it has only a header'}")


def _check(logs: list[RunLog], arguments: argparse.Namespace) -> int:
    names = {log.name for log in logs}
    latest = [log.verdict.of_latest() for log in logs if log.relatives.successor not in names]
    verdicts = [log.verdict for log in logs]
    if arguments.latest:
        verdicts = [verdict.of_last_trial() for verdict in latest]
    if arguments.json:
        runs = [verdict.to_dict() for verdict in verdicts]
        text = json.dumps({"version": _JSON_VERSION, "runs": runs}, indent=2, allow_nan=False)
    else:
        colour = sys.stdout.isatty() and "NO_COLOR" not in os.environ
        text = "\n\n".join(report(verdict.of_latest(), colour=colour) for verdict in verdicts)
    with _until_the_pipe_closes():
        print(text)
    fails = _FAIL_ON[arguments.fail_on]
    if any(map(fails, verdicts)):
        if not arguments.json and not any(map(fails, latest)):
            print(_ONLY_EARLIER, file=sys.stderr)
        return _FAILURE
    _require_readable(logs, arguments.logdir)
    return _NO_FAILURE


def _export(logs: list[RunLog], arguments: argparse.Namespace) -> int:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(newline="", encoding="utf-8", errors="backslashreplace")
    pieces = csv_pieces(
        logs,
        lambda tensor: (
            arguments.phase in (None, tensor.phase)
            and (not arguments.tensor or arguments.tensor.search(tensor.name))
        ),
        *arguments.steps,
        terminal=sys.stdout.isatty(),
    )
    with _until_the_pipe_closes():
        sys.stdout.write(next(pieces))
        if not sum(map(sys.stdout.write, pieces)) and any(log.timelines for log in logs):
            print("tb-numerics: nothing matches --tensor, --phase and --steps", file=sys.stderr)
    _require_readable(logs, arguments.logdir)
    for log in logs:
        for damage in log.damage:
            print(printable(f"tb-numerics: {log.name}: {damage}"), file=sys.stderr)
    return _NO_FAILURE
