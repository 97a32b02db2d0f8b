"""The keyword options that Monitor and NumericsCallback share."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal, get_args

OnFailure = Literal["warn", "skip", "stop", "raise"]
OnSpike = Literal["warn", "skip", "stop", "raise"]
Detail = Literal["auto", "full", "sampled", "light"]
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

    def settled(self, *, accelerator: bool) -> "Options":
        """With `detail="auto"` replaced by what it means where the model runs."""
        if self.detail != "auto":
            return self
        return replace(self, detail="sampled" if accelerator else "full")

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


# Each is told of every Monitor and callback that is made, in any framework.
listeners: list[Callable[[Options], None]] = []


def check_options(
    log_dir: Path,
    *,
    on_failure: OnFailure = "warn",
    on_spike: OnSpike = "warn",
    detail: Detail = "auto",
    replay: bool = True,
    capture_dir: Path | None = None,
    include: Patterns = None,
    exclude: Patterns = None,
) -> Options:
    for name, value, kind in (
        ("on_failure", on_failure, OnFailure),
        ("on_spike", on_spike, OnSpike),
        ("detail", detail, Detail),
    ):
        if value not in get_args(kind):
            raise ValueError(
                f"{name}={value!r}: use one of {', '.join(map(repr, get_args(kind)))}."
            )
    options = Options(
        os.path.join(_folder("log_dir", log_dir), "numerics"),
        on_failure,
        on_spike,
        detail,
        bool(replay),
        None if capture_dir is None else _folder("capture_dir", capture_dir),
        _patterns("include", include),
        _patterns("exclude", exclude),
    )
    for listener in listeners:
        listener(options)
    return options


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
