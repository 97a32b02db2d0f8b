"""The keyword options that all Monitors and callbacks share."""

import fnmatch
import inspect
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from inspect import Parameter
from typing import Any, Literal, TypedDict, TypeVar, get_args

from tb_nan_plugin.recording.policy import trainings

OnFailure = Literal["warn", "skip", "stop", "raise"]
OnSpike = Literal["warn", "skip", "stop", "raise"]
Detail = Literal["auto", "full", "sampled", "light"]
# Who ends training: the user's loop, which reads `should_stop`, a trainer, or `tb-numerics run`.
StoppedBy = Literal["loop", "trainer", "launcher"]
OnEvent = Callable[[Any], object]  # It takes a `Verdict`.
Class = TypeVar("Class", bound=type)
Path = str | os.PathLike[str]
Patterns = str | re.Pattern[str] | Iterable[str | re.Pattern[str]] | None


@dataclass(frozen=True)
class Options:
    folder: str
    on_failure: OnFailure = "warn"
    on_spike: OnSpike = "warn"
    detail: Detail = "auto"
    replay: bool = True
    capture_dir: str | None = None
    include: tuple[re.Pattern[str], ...] = ()
    exclude: tuple[re.Pattern[str], ...] = ()
    rollback: bool = False
    on_event: OnEvent | None = None
    stopped_by: StoppedBy = "loop"
    site: str = ""  # where they were given: see `trainings.call_site`

    def settled(self, *, accelerator: bool) -> "Options":
        """With `detail="auto"` replaced by what it means where the model runs."""
        if self.detail != "auto":
            return self
        return replace(self, detail="sampled" if accelerator else "full")

    def shows(self, layer: str) -> bool:
        """Whether `include` and `exclude` leave that layer rows of its own."""
        included = not self.include or any(pattern.search(layer) for pattern in self.include)
        return included and not any(pattern.search(layer) for pattern in self.exclude)

    @property
    def rescue(self) -> bool:
        """Whether a failing step is undone."""
        return self.on_failure != "warn"

    @property
    def guards(self) -> bool:
        """Whether any step may be undone."""
        return self.rescue or self.on_spike == "skip"

    @property
    def votes(self) -> bool:
        """Whether the workers must agree on each step."""
        return self.rescue or self.on_spike != "warn"

    @property
    def needs_state(self) -> bool:
        """Whether a failing step's starting state is of any use."""
        return self.replay or self.guards or self.capture_dir is not None


class Keywords(TypedDict, total=False):
    """The options as a user gives them. `Options` has their defaults."""

    on_failure: OnFailure
    on_spike: OnSpike
    detail: Detail
    replay: bool
    capture_dir: Path | None
    include: Patterns
    exclude: Patterns
    rollback: bool
    on_event: OnEvent | None


_DEFAULTS = {name: getattr(Options, name) for name in Keywords.__annotations__}
_DOCUMENTATION = """

Keyword Args:
    on_failure: At the first failing step the verdict is printed. "warn" trains on. The others leave
        model and optimizer as they were before that step: "skip" trains on, "stop" ends a trainer
        or sets `should_stop`, and "raise" raises `NumericsError`.
    on_spike: "warn" reports a spike of the loss or the gradients, and "skip" also undoes it, up to
        five times in a row. "stop" and "raise" act at a `spike` or a `loss_divergence` warning.
    detail: "full" records every layer in every step, and "sampled" in every 50th and in those that
        fail or spike. "auto" is "full" on a CPU and "sampled" on an accelerator. "light" records
        only the loss, the logits and the global norms.
    replay: Whether to run a failing step again, to name the op, its line and the batch rows.
    capture_dir: Where to save the failing batch and the state before it.
    include: Regular expressions. Only the layers whose paths match get rows of their own.
    exclude: Regular expressions. The layers whose paths match get no rows of their own.
    rollback: Whether to keep snapshots on the host, and go back to one when harm outlasts its step.
        A failing step is then skipped under "warn" too. After three rollbacks in a row it stops.
    on_event: Is called with the verdict at each new kind of failure or warning, and at a rollback.
"""


def takes_options(kind: Class) -> Class:
    """Spells out the `**options` of a class, in its signature and its docstring."""
    constructor = vars(kind)["__init__"]
    signature = inspect.signature(constructor)
    *own, _ = signature.parameters.values()
    for name, annotation in Keywords.__annotations__.items():
        default = None if _DEFAULTS[name] == () else _DEFAULTS[name]
        own.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation))
    constructor.__signature__ = signature.replace(parameters=own)
    kind.__doc__ = inspect.cleandoc(kind.__doc__ or "") + _DOCUMENTATION
    return kind


def check_options(log_dir: Path, given: Mapping[str, Any], by: StoppedBy = "loop") -> Options:
    """Raises `TypeError` or `ValueError` for an option that is unknown, or has a wrong value."""
    for name in given.keys() - _DEFAULTS.keys():
        raise TypeError(f"There is no option {name!r}. The options are {', '.join(_DEFAULTS)}.")
    chosen = _DEFAULTS | dict(given)
    for name in ("on_failure", "on_spike", "detail"):
        if chosen[name] not in (values := get_args(Keywords.__annotations__[name])):
            raise ValueError(f"{name}={chosen[name]!r}: use one of {', '.join(map(repr, values))}.")
    if chosen["capture_dir"] is not None:
        chosen["capture_dir"] = _folder("capture_dir", chosen["capture_dir"])
    chosen |= {name: _patterns(name, chosen[name]) for name in ("include", "exclude")}
    chosen |= {name: bool(chosen[name]) for name in ("replay", "rollback")}
    if chosen["rollback"] and chosen["on_failure"] == "warn":
        chosen["on_failure"] = "skip"
    if chosen["on_event"] is not None and not callable(chosen["on_event"]):
        raise TypeError(f"on_event must be a function, not {chosen['on_event']!r:.60}.")
    folder = os.path.join(_folder("log_dir", log_dir), "numerics")
    site = "" if by == "launcher" else trainings.call_site()
    return Options(folder, **chosen, stopped_by=by, site=site)


def _folder(name: str, path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f'{name} must be a folder\'s path, such as "logs/run", not {path!r:.60}.')
    text = os.fspath(path)
    return str(text if "://" in text else os.path.abspath(os.path.expanduser(text)))


def _patterns(name: str, patterns: object) -> tuple[re.Pattern[str], ...]:
    if patterns is None:
        return ()
    found = []
    for pattern in patterns if isinstance(patterns, list | tuple | set) else [patterns]:
        if not isinstance(pattern, str | re.Pattern):
            raise TypeError(f"{name} takes patterns for layer names, not {pattern!r:.60}.")
        try:
            found.append(re.compile(pattern))
        except re.error as error:
            if not str(pattern).startswith("*"):
                raise ValueError(f"{name}={pattern!r} is no regular expression: {error}.") from None
            found.append(re.compile(fnmatch.translate(str(pattern))))
    return tuple(found)
