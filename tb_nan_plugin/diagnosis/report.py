"""A verdict as text for a terminal."""

import re
import shutil
import textwrap
from collections.abc import Iterator

from tb_nan_plugin.diagnosis.verdict import Failure, Verdict

_COLOURS = {"failed": 31, "warning": 33, "healthy": 32}
_OUTCOMES = {
    "poisoned": "poisoned: the weights are non-finite",
    "recovered": "recovered: training was left in a finite state",
    "ongoing": "ongoing: the last recorded step fails too",
}
_INDENT = 12
_MOST_LISTED = 12


def report(verdict: Verdict, *, colour: bool = False) -> str:
    state: str = verdict.status
    if verdict.failure:
        state = f"FAILED at step {verdict.failure.step}"
    elif verdict.gaps and verdict.first_step is not None:
        state += ", as far as it can be read"
    if colour:
        state = f"\x1b[1;{_COLOURS[verdict.status]}m{state}\x1b[0m"
    heading = f"{printable(verdict.run)}: {state}"
    if verdict.first_step is not None:
        heading += f" (steps {verdict.first_step} to {verdict.last_step})"
    width = max(60, min(shutil.get_terminal_size((100, 0)).columns, 110))
    lines = [
        textwrap.fill(
            printable(text),
            width,
            initial_indent=f"  {label}".ljust(_INDENT),
            subsequent_indent=" " * _INDENT,
            break_long_words=False,
            break_on_hyphens=False,
        )
        for label, text in _entries(verdict)
    ]
    return "\n".join([heading, *lines])


def printable(text: str) -> str:
    """Keeps a name from steering the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def _entries(verdict: Verdict) -> Iterator[tuple[str, str]]:
    if failure := verdict.failure:
        yield "Cause", f"{failure.message} [{failure.cause}]"
        yield "Where", _where(failure)
        if op := failure.op:
            yield "Op", op.type + (f" at {op.file}:{op.line}" if op.file else "")
            if op.source:
                yield "", op.source
        for number, line in enumerate(failure.evidence):
            yield ("" if number else "Evidence"), line
        yield "Fix", failure.fix
        yield "Outcome", _OUTCOMES[failure.outcome]
    for warning in verdict.warnings:
        yield "Warning", f"Step {warning.step}: {warning.message} [{warning.kind}]"
    for gap in verdict.gaps[:_MOST_LISTED]:
        yield "Gap", str(gap)
    if len(verdict.gaps) > _MOST_LISTED:
        yield "", f"and {len(verdict.gaps) - _MOST_LISTED} more; --json lists them all"
    for note in verdict.notes:
        yield "Note", note


def _where(failure: Failure) -> str:
    parts = [f"tensor {failure.tensor}"]
    parts += [f"phase {failure.phase}"] if failure.phase not in (None, failure.tensor) else []
    parts += [f"layer {failure.layer}"] if failure.layer else []
    parts += [f"worker {failure.worker}"] if failure.worker else []
    parts += [f"replica {failure.replica}"] if failure.replica else []
    if rows := failure.rows:
        listed = ", ".join(map(str, rows[:_MOST_LISTED]))
        more = f" and {len(rows) - _MOST_LISTED} more" if len(rows) > _MOST_LISTED else ""
        if len(rows) > 2 and rows[-1] - rows[0] == len(rows) - 1:
            listed, more = f"{rows[0]} to {rows[-1]}", ""
        parts.append(f"batch row{'s' * (len(rows) > 1)} {listed}{more}")
    return ", ".join(parts)
