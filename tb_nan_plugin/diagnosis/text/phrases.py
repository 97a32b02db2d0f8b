"""The parts of a verdict in words, the same in the terminal, in the tab and in its Markdown."""

import re
from collections.abc import Iterable, Iterator

from tb_nan_plugin.diagnosis.findings import (
    Attempt,
    Failure,
    Progress,
    RunRollback,
    RunWarning,
    Tried,
    epoch_of_tag,
)
from tb_nan_plugin.diagnosis.text import wording

MOST_LISTED = 12

_OUTCOMES = {
    "poisoned": "poisoned: the weights are non-finite",
    "recovered": "recovered: training was left in a finite state",
    "ongoing": "ongoing: the last recorded step fails too",
}
_EVALUATION_OUTCOMES = _OUTCOMES | {
    "recovered": "recovered: a later pass was finite",
    "ongoing": "ongoing: no later pass over that data was finite",
}
_ARRAYS = {
    "training": "the arrays given to fit",
    "validation": "the validation arrays (with validation_split, of those given to fit)",
    "prediction": "the arrays given to predict",
}
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")


def when(failure: Failure) -> str:
    """Such as "at step 63", "in epoch 7" or "in validation after step 63"."""
    by_epoch = failure.unit == "epoch"
    moment = f"epoch {failure.shown_epoch}" if by_epoch else f"step {failure.step}"
    if failure.during == "training":
        return f"in {moment}" if by_epoch else f"at {moment}"
    return f"in {failure.during}" + (f" after {moment}" if failure.step or by_epoch else "")


def since_when(warning: RunWarning) -> str:
    """Such as "Step 63" or "Epoch 7"."""
    epoch = epoch_of(warning)
    return f"Step {warning.step}" if epoch is None else f"Epoch {epoch}"


def epoch_of(warning: RunWarning) -> int | None:
    return epoch_of_tag(warning.tensor or "", warning.step) if warning.unit == "epoch" else None


def ending(attempt: Attempt) -> str:
    """Such as "finished at step 199". It is empty if the log does not say."""
    at = "" if attempt.last_step is None else f" at step {attempt.last_step}"
    if attempt.ended == "finished":
        return f"finished{at}"
    if attempt.ended == "stopped":
        return f"stopped{at}" + (f", because {attempt.reason}" if attempt.reason else "")
    if attempt.ended == "error":
        return f"interrupted by {attempt.reason or 'an exception'}{at}"
    return ""


def whereabouts(failure: Failure) -> list[str]:
    """What places the origin, beyond its tensor's name."""
    named = {
        "phase": failure.phase,
        "layer": failure.layer,
        "rank": failure.worker,
        "replica": failure.replica != failure.worker and failure.replica,
    }
    parts = [
        f"{word} {value}" for word, value in named.items() if value and value != failure.tensor
    ]
    if failure.rows:
        parts.append(numbered("batch row", failure.rows))
    return parts


def in_the_data(failure: Failure) -> list[str]:
    parts = []
    if failure.shown_epoch is not None and failure.unit == "step":
        parts.append(f"epoch {failure.shown_epoch}")
    if failure.batch is not None:
        parts.append(f"batch {failure.batch} (from 0)")
    if failure.examples:
        source = failure.source or _ARRAYS[failure.during]
        parts.append(f"{numbered('example', failure.examples)} of {source}")
    if failure.base_examples:
        parts.append(
            f"{numbered('example', failure.base_examples)} of the dataset beneath that Subset"
        )
    if index := failure.index:
        column = f", which is column {index[1]}" if len(index) == 2 else ""
        parts.append(f"first bad value at {index} in the batch{column}")
    return parts


def outcome(failure: Failure) -> str:
    outcomes = _OUTCOMES if failure.during == "training" else _EVALUATION_OUTCOMES
    spoilt = failure.ruined and failure.outcome == "recovered"
    return outcomes[failure.outcome] + (", but with ruined weights" if spoilt else "")


def result(trial: Tried) -> str:
    if trial.cured:
        return "It cured the step."
    return "It left a huge value." if trial.finite else "It still failed."


def course(progress: Progress, failure: Failure | None) -> str:
    first, last = wording.number(progress.first_loss), wording.number(progress.last_loss)
    is_cut_short = failure and failure.during == "training" and failure.outcome != "recovered"
    subject = "Before the failure, the loss" if is_cut_short else "The loss"
    if progress.trend == "flat":
        return f"{subject} went from {first} to {last}, which is flat within its noise."
    return f"{subject} {progress.trend} from {first} to {last}."


def warning_text(warning: RunWarning) -> str:
    """Its message, with its batch rows if that does not name them."""
    if warning.follows:
        return f"{_SENTENCE_END.split(warning.message)[0]} That came after the warning above."
    if warning.rows and not re.search(r"\brows?\b", warning.message):
        return f"{warning.message} See {numbered('batch row', warning.rows)}."
    return warning.message


def after_the_fix(failure: Failure | None, texts: Iterable[str]) -> Iterator[str]:
    """Warnings or notes, less the advice at their ends that the failure's fix has given."""
    fix = failure.fix.casefold() if failure else ""
    for text in texts:
        sentences = _SENTENCE_END.split(text)
        while sentences[1:] and sentences[-1].removeprefix("Next time, ")[:-1].casefold() in fix:
            sentences.pop()
        yield " ".join(sentences)


def numbered(noun: str, numbers: list[int]) -> str:
    """Such as "example 7", "examples 2, 9" or "examples 0 to 15"."""
    if len(numbers) == 1:
        return f"{noun} {numbers[0]}"
    if len(numbers) > 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers))):
        return f"{noun}s {numbers[0]} to {numbers[-1]}"
    return f"{noun}s {wording.listing(map(str, numbers), MOST_LISTED)}"


def taken_back(rollback: RunRollback) -> str:
    return f"Steps {rollback.to_step} to {rollback.step} were taken back, as {rollback.reason}."
