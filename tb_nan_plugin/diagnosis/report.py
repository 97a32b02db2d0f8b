"""Findings as text for people."""

import re
import shutil
import textwrap
from collections.abc import Iterator

from tb_nan_plugin.diagnosis import wording
from tb_nan_plugin.diagnosis.findings import Attempt, Failure, Findings, RunWarning, epoch_of_tag

Entries = Iterator[tuple[str, str]]  # a label, which may be empty, and its text

_COLOURS = {"failed": 31, "warning": 33, "healthy": 32}
_OUTCOMES = {
    "poisoned": "poisoned: the weights are non-finite",
    "recovered": "recovered: training was left in a finite state",
    "ongoing": "ongoing: the last recorded step fails too",
}
_EVALUATION_OUTCOMES = _OUTCOMES | {
    "recovered": "recovered: a later pass was finite",
    "ongoing": "ongoing: no later pass was finite",
}
_INDENT = 12
_MOST_LISTED = 12
_MOST_NOTES = 40
_LONGEST = 2000  # characters of one entry: our own sentences are far shorter
# Control characters, line separators, and the marks that turn text around.
_STEERING = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def report(findings: Findings, *, colour: bool = False) -> str:
    """Pass the findings on the latest attempt. The earlier ones get a line each."""
    width = max(60, min(shutil.get_terminal_size((100, 0)).columns, 110))
    lines = [
        textwrap.fill(
            printable(text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."),
            width,
            initial_indent=f"  {label}".ljust(_INDENT),
            subsequent_indent=" " * _INDENT,
            break_long_words=False,
            break_on_hyphens=False,
        )
        for label, text in _entries(findings)
    ]
    return "\n".join([_heading(findings, colour), *lines])


def printable(text: str) -> str:
    """Keeps a name from steering the terminal."""
    return _STEERING.sub(lambda match: ascii(match[0])[1:-1], text)


def when(failure: Failure) -> str:
    """Such as "at step 63", "in epoch 7" or "in validation after step 63"."""
    by_epoch = failure.unit == "epoch"
    moment = f"epoch {failure.shown_epoch}" if by_epoch else f"step {failure.step}"
    if failure.during == "training":
        return f"in {moment}" if by_epoch else f"at {moment}"
    return f"in {failure.during}" + (f" after {moment}" if failure.step or by_epoch else "")


def since_when(warning: RunWarning) -> str:
    """Such as "Step 63" or "Epoch 7"."""
    epoch = epoch_of_tag(warning.tensor or "", warning.step) if warning.unit == "epoch" else None
    return f"Step {warning.step}" if epoch is None else f"Epoch {epoch}"


def lead(findings: Findings) -> str:
    """Such as "Finished at step 199. An earlier attempt failed at step 63." It may be empty."""
    if not findings.attempts:
        return ""
    last, sentences = findings.attempts[-1], []
    if ending := _ending(last):
        sentences.append(f"{ending[0].upper()}{ending[1:]}.")
    failures = [a.failure for a in findings.attempts if a.failure and a.round < last.round]
    if len(failures) == 1:
        sentences.append(f"An earlier attempt failed {when(failures[0])}.")
    elif failures:
        sentences.append(f"{len(failures)} earlier attempts failed, the last {when(failures[-1])}.")
    return " ".join(sentences)


def _ending(attempt: Attempt) -> str:
    at = "" if attempt.last_step is None else f" at step {attempt.last_step}"
    if attempt.ended == "finished":
        return f"finished{at}"
    if attempt.ended == "stopped":
        return f"stopped{at}" + (f", because {attempt.reason}" if attempt.reason else "")
    if attempt.ended == "error":
        return f"interrupted by {attempt.reason or 'an exception'}{at}"
    return ""


def _heading(findings: Findings, colour: bool) -> str:
    state: str = findings.status
    if findings.failure:
        state = f"FAILED {when(findings.failure)}"
    elif state == "healthy" and any(attempt.unclosed for attempt in findings.latest):
        state += " so far"
    if colour:
        state = f"\x1b[1;{_COLOURS[findings.status]}m{state}\x1b[0m"
    scope = []
    if len(findings.latest) < len(findings.attempts):
        scope.append(f"latest of {len(findings.attempts)} attempts")
    if findings.first_step is not None:
        scope.append(f"steps {findings.first_step} to {findings.last_step}")
    return f"{printable(findings.run)}: {state}" + (f" ({', '.join(scope)})" if scope else "")


def _entries(findings: Findings) -> Entries:
    if findings.failure:
        yield from _failure(findings.failure)
        yield from _other_failures(findings.failure, findings.failures)
    for warning in findings.warnings:
        yield "Warning", f"{since_when(warning)}: {warning.message} [{warning.kind}]"
    yield from _capped("Gap", [str(damage) for damage in findings.gaps])
    if findings.attempts and (ending := _ending(findings.attempts[-1])):
        yield "Ended", ending
    earlier = list(enumerate(findings.attempts[: -len(findings.latest)], 1))
    yield from _capped("Earlier", [_earlier(*numbered) for numbered in reversed(earlier)])
    yield from _capped("Note", findings.notes, _MOST_NOTES)


def _capped(label: str, lines: list[str], most: int = _MOST_LISTED) -> Entries:
    for line in lines[:most]:
        yield label, line
    if len(lines) > most:
        yield "", f"and {len(lines) - most} more, which --json lists"


def _failure(failure: Failure) -> Entries:
    yield "Cause", f"{failure.message} [{failure.cause}]"
    yield "Where", _where(failure)
    if data := _in_the_data(failure):
        yield "Data", data
    if op := failure.op:
        line = f"{op.file}:{op.line}"
        if failure.made_by:
            yield (
                "Op",
                f"{op.type} in {failure.made_by}" + (f", run from {line}" if op.file else ""),
            )
        else:
            yield "Op", op.type + (f" at {line}" if op.file else "")
            if op.source:
                yield "", op.source
    for number, sentence in enumerate(failure.evidence):
        yield ("" if number else "Evidence"), sentence
    yield "Fix", failure.fix
    for number, trial in enumerate(trial for trial in failure.trials if not trial.cured):
        result = "It left a huge value" if trial.finite else "It still failed"
        yield ("" if number else "In vain"), f"{trial.change} {result}."
    outcomes = _OUTCOMES if failure.during == "training" else _EVALUATION_OUTCOMES
    spoilt = (
        ", but with ruined weights" if failure.ruined and failure.outcome == "recovered" else ""
    )
    yield "Outcome", outcomes[failure.outcome] + spoilt


def _other_failures(first: Failure, failures: list[Failure]) -> Entries:
    """A line for each kind of failure, with the fix if its cause is new."""
    kinds: dict[tuple[str, str, str], list[Failure]] = {}
    for one in failures:
        if (one.restart, one.during, one.step) != (first.restart, first.during, first.step):
            kinds.setdefault((one.during, one.cause, one.tensor), []).append(one)
    lines, causes = [], {first.cause}
    for one, *others in kinds.values():
        line = f"Failed {when(one)}"
        if others:
            line += (
                f", and likewise at {wording.listing((str(o.step) for o in others), _MOST_LISTED)}"
            )
        line += f": {one.message} [{one.cause}]"
        if examples := [example for o in (one, *others) for example in o.examples or ()]:
            line += f" See {_numbers('example', list(dict.fromkeys(examples)))}."
        lines.append(line if one.cause in causes else f"{line} {one.fix}")
        causes.add(one.cause)
    return _capped("Also", lines)


def _earlier(number: int, attempt: Attempt) -> str:
    state: str = attempt.status
    if failure := attempt.failure:
        state = f"failed {when(failure)} [{failure.cause}]"
    elif attempt.warnings:
        state = f"warning [{', '.join(warning.kind for warning in attempt.warnings)}]"
    line = f"Attempt {number}"
    if attempt.first_step is not None:
        line += f" (steps {attempt.first_step} to {attempt.last_step})"
    ending = "killed" if attempt.unclosed else _ending(attempt)
    return f"{line}: {state}" + (f"; {ending}" if ending else "")


def _where(failure: Failure) -> str:
    parts = [f"tensor {failure.tensor}"]
    if failure.phase not in (None, failure.tensor):
        parts.append(f"phase {failure.phase}")
    named = {"layer": failure.layer, "worker": failure.worker, "replica": failure.replica}
    parts += [f"{word} {value}" for word, value in named.items() if value]
    if failure.rows:
        parts.append(_numbers("batch row", failure.rows))
    return ", ".join(parts)


def _in_the_data(failure: Failure) -> str:
    parts = []
    if failure.shown_epoch is not None and failure.unit == "step":
        parts.append(f"epoch {failure.shown_epoch}")
    if failure.batch is not None:
        parts.append(f"batch {failure.batch} (from 0)")
    if failure.examples:
        parts.append(f"{_numbers('example', failure.examples)} of {failure.source}")
    if failure.index:
        parts.append(f"first bad value at {failure.index} in the batch")
    return ", ".join(parts)


def _numbers(noun: str, numbers: list[int]) -> str:
    """Such as "example 7", "examples 2, 9" or "examples 0 to 15"."""
    if len(numbers) == 1:
        return f"{noun} {numbers[0]}"
    if len(numbers) > 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers))):
        return f"{noun}s {numbers[0]} to {numbers[-1]}"
    return f"{noun}s {wording.listing(map(str, numbers), _MOST_LISTED)}"
