"""Findings as text for people: for a terminal, and the same entries as Markdown."""

import itertools
import re
import shutil
import textwrap
from collections.abc import Iterator

from tb_nan_plugin.diagnosis.findings import Attempt, Failure, Findings
from tb_nan_plugin.diagnosis.text import phrases, wording
from tb_nan_plugin.diagnosis.text.phrases import MOST_LISTED, ending, numbered, when
from tb_nan_plugin.diagnosis.text.standing import State, headline, leading_attempt, run_state

Entries = Iterator[tuple[str, str]]  # a label, which may be empty, and its text

_COLOURS: dict[State, int] = {"failing": 31, "healthy": 32}  # The others are yellow.
_INDENT = 12
_MOST_NOTES = 40
_LONGEST = 2000  # characters of one entry: our own sentences are far shorter
# Control characters, line separators, and the marks that turn text around.
_STEERING = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
_MARKUP = re.compile(r"[\\`*\[\]<>&|~$]|(?<![^\W_])_|_(?![^\W_])")  # An _ inside a word is none.


class _Code(str):
    """An entry that is a line of the user's source."""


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


def markdown(findings: Findings, opened: Failure | None = None) -> str:
    """All that `report` says. A failure that it does not explain in full may be `opened` too."""
    sections = [(_heading(findings, colour=False), _entries(findings))]
    if opened and not ((explained := _foremost(findings)) and _same(opened, explained)):
        attempt = f"attempt {opened.restart + 1}, " if len(findings.attempts) > 1 else ""
        sections.append((f"In detail: {attempt}the failure {when(opened)}", _failure(opened)))
    blocks = ([f"### {_escaped(title)}", *_blocks(entries)] for title, entries in sections)
    return "\n\n".join(itertools.chain.from_iterable(blocks)) + "\n"


def _blocks(entries: Entries) -> Iterator[str]:
    for label, text in entries:
        if isinstance(text, _Code):
            yield f"    {printable(text)}"
        else:
            yield f"**{label}:** {_escaped(text)}" if label else _escaped(text)


def _escaped(text: str) -> str:
    """Keeps a name from being markup. At a paragraph's start, more signs than usual are."""
    escaped = _MARKUP.sub(r"\\\g<0>", printable(text).strip())
    return re.sub(r"^(\d*)([#+-]|[.)](?= ))", r"\1\\\2", escaped)


def printable(text: str) -> str:
    """Keeps a name from steering the terminal."""
    return _STEERING.sub(lambda match: ascii(match[0])[1:-1], text)


def lead(findings: Findings) -> str:
    """Such as "Finished at step 199. An earlier attempt failed at step 63." It may be empty."""
    if not findings.attempts:
        return ""
    last, sentences = findings.attempts[-1], []
    if ended := ending(last):
        sentences.append(f"{wording.capital(ended)}.")
    failures = [a.foremost for a in findings.attempts if a.foremost and a.round < last.round]
    if len(failures) == 1:
        sentences.append(f"An earlier attempt failed {when(failures[0])}.")
    elif failures:
        sentences.append(f"{len(failures)} earlier attempts failed, the last {when(failures[-1])}.")
    return " ".join(sentences)


def _foremost(findings: Findings) -> Failure | None:
    return findings.attempts[leading_attempt(findings)].foremost if findings.attempts else None


def _heading(findings: Findings, colour: bool) -> str:
    failure, state, leading = _foremost(findings), run_state(findings), leading_attempt(findings)
    words = "cannot be read" if findings.gaps else "nothing was recorded"
    if findings.attempts:
        words = headline(findings.attempts[leading], state, failure, leads=True).words
    if failure:
        words = words.replace("failed", "FAILED", 1)
    words = printable(words)
    if colour:
        words = f"\x1b[1;{_COLOURS.get(state, 33)}m{words}\x1b[0m"
    scope = []
    if (trials := sum(attempt.is_trial for attempt in findings.latest)) > 1:
        scope.append(
            f"attempt {failure.restart + 1}, one of {trials} trials"
            if failure
            else f"{trials} trials"
        )
    if leading < len(findings.attempts) - len(findings.latest):
        scope.append(f"attempt {leading + 1} of {len(findings.attempts)}")
    elif len(findings.latest) < len(findings.attempts):
        scope.append(f"latest of {len(findings.attempts)} attempts")
    if findings.first_step is not None:
        scope.append(f"steps {findings.first_step} to {findings.last_step}")
    return f"{printable(findings.run)}: {words}" + (f" ({', '.join(scope)})" if scope else "")


def _entries(findings: Findings) -> Entries:
    if failure := _foremost(findings):
        yield from _failure(failure)
        yield from _other_failures(failure, findings.failures)
    texts = phrases.after_the_fix(failure, map(phrases.warning_text, findings.warnings))
    for warning, text in zip(findings.warnings, texts, strict=True):
        yield "Warning", f"{phrases.since_when(warning)}: {text} [{warning.kind}]"
    yield from _capped("Rollback", list(map(phrases.taken_back, findings.rollbacks)))
    progress = findings.progress
    if failure and (explained := findings.attempts[leading_attempt(findings)]).is_trial:
        progress = explained.progress
    if progress:
        yield "Progress", phrases.course(progress, failure)
    yield from _capped("Gap", [str(damage) for damage in findings.gaps])
    numbered_attempts = list(enumerate(findings.attempts, 1))
    trials = [pair for pair in numbered_attempts[-len(findings.latest) :] if pair[1].is_trial]
    trials.sort(key=lambda pair: pair[1].status == "healthy")
    yield from _capped("Trial", [_earlier(*pair) for pair in trials])
    if findings.attempts and not trials and (ended := ending(findings.attempts[-1])):
        yield "Ended", ended
    earlier = numbered_attempts[: -len(findings.latest)]
    yield from _capped("Earlier", [_earlier(*pair) for pair in reversed(earlier)])
    yield from _capped("Note", list(phrases.after_the_fix(failure, findings.notes)), _MOST_NOTES)


def _capped(label: str, lines: list[str], most: int = MOST_LISTED) -> Entries:
    for line in lines[:most]:
        yield label, line
    if len(lines) > most:
        yield "", f"and {len(lines) - most} more, which --json lists"


def _failure(failure: Failure) -> Entries:
    yield "Cause", f"{failure.message} [{failure.cause}]"
    yield "Where", ", ".join([f"tensor {failure.tensor}", *phrases.whereabouts(failure)])
    if data := phrases.in_the_data(failure):
        yield "Data", ", ".join(data)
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
                yield "", _Code(op.source)
    yield from _producers(failure)
    for number, sentence in enumerate(failure.evidence):
        yield ("" if number else "Evidence"), sentence
    yield "Fix", failure.fix
    for number, trial in enumerate(trial for trial in failure.trials if not trial.cured):
        yield ("" if number else "In vain"), f"{trial.change} {phrases.result(trial)}"
    yield "Outcome", phrases.outcome(failure)


def _producers(failure: Failure) -> Entries:
    """A path or a line of source is given once."""
    above = failure.op
    for number, one in enumerate(failure.producers):
        is_same_file = above is not None and one.file == above.file
        is_new = one.file and not (above and is_same_file and one.line == above.line)
        if is_new:
            where = f"line {one.line}" if is_same_file else f"{one.file}:{one.line}"
            yield ("" if number else "From"), _Code(f"{where}: {one.source}")
        yield ("" if number or is_new else "From"), one.values
        above = one if one.file else above


def _other_failures(first: Failure, failures: list[Failure]) -> Entries:
    """A line for each kind of failure, with the fix if its cause is new."""
    kinds: dict[tuple[str, str, str], list[Failure]] = {}
    for one in failures:
        if not _same(one, first):
            kinds.setdefault((one.during, one.cause, one.tensor), []).append(one)
    lines, causes = [], {first.cause}
    for one, *others in kinds.values():
        line = f"Failed {when(one)}"
        if others:
            line += (
                f", and likewise at {wording.listing((str(o.step) for o in others), MOST_LISTED)}"
            )
        line += f": {one.message} [{one.cause}]"
        if examples := [example for o in (one, *others) for example in o.examples or ()]:
            line += f" See {numbered('example', list(dict.fromkeys(examples)))}."
        lines.append(line if one.cause in causes else f"{line} {one.fix}")
        causes.add(one.cause)
    return _capped("Also", lines)


def _same(one: Failure, other: Failure) -> bool:
    """An attempt's own failure differs from its entry in `failures` by the outcome."""
    return (one.restart, one.during, one.step) == (other.restart, other.during, other.step)


def _earlier(number: int, attempt: Attempt) -> str:
    state: str = attempt.status
    if failure := attempt.foremost:
        state = f"failed {when(failure)} [{failure.cause}]"
    elif attempt.warnings:
        state = f"warning [{', '.join(warning.kind for warning in attempt.warnings)}]"
    line = f"Attempt {number}"
    if attempt.first_step is not None:
        line += f" (steps {attempt.first_step} to {attempt.last_step})"
    ended = "killed" if attempt.unclosed else ending(attempt)
    return f"{line}: {state}" + (f"; {ended}" if ended else "")
