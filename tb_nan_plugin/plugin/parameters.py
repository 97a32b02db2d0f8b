"""A request's parameters, checked. A bad one is a 400 that says why."""

import re
from collections.abc import Sequence
from typing import TypeVar, cast

from werkzeug.exceptions import BadRequest
from werkzeug.wrappers import Request

from tb_nan_plugin.format.schema import Key
from tb_nan_plugin.format.timeline import FOREVER
from tb_nan_plugin.reading.queries import View
from tb_nan_plugin.reading.queries.shared.wire import parse_id

MOST_BINS = 4000
MOST_TENSORS = 64

T = TypeVar("T", bound=str)


def text(request: Request, name: str) -> str:
    value = request.args.get(name)
    if value is None:
        raise BadRequest(f"{name} is required")
    return value


def integer(request: Request, name: str, default: int | None = None) -> int:
    if name not in request.args and default is not None:
        return default
    value = text(request, name)
    if not re.fullmatch(r"-?[0-9]{1,18}", value):
        raise BadRequest(f"{name} must be a whole number of at most 18 digits, not {value!r:.40}")
    return int(value)


def optional_integer(request: Request, name: str) -> int | None:
    return integer(request, name) if name in request.args else None


def choice(request: Request, name: str, options: Sequence[T]) -> T:
    """The first option is the default."""
    value = request.args.get(name, options[0])
    if value not in options:
        raise BadRequest(f"{name} must be one of {', '.join(options)}, not {value!r:.40}")
    return cast(T, value)


def flag(request: Request, name: str) -> bool:
    value = request.args.get(name, "0")
    if value not in ("0", "1"):
        raise BadRequest(f"{name} must be 0 or 1, not {value!r:.40}")
    return value == "1"


def view(request: Request) -> View:
    first, last = integer(request, "first", -FOREVER), integer(request, "last", FOREVER)
    if first > last:
        raise BadRequest(f"first ({first}) must not be after last ({last})")
    width = integer(request, "width", View.width)
    if not 1 <= width <= MOST_BINS:
        raise BadRequest(f"width must be from 1 to {MOST_BINS}, not {width}")
    return View(first, last, width, flag(request, "thorough"), optional_integer(request, "restart"))


def tensors(request: Request, least: int = 1, most: int = MOST_TENSORS) -> list[Key]:
    ids = request.args.getlist("tensor")
    if not least <= len(ids) <= most:
        times = "once" if most == 1 else f"{least} to {most} times"
        raise BadRequest(f"tensor must be given {times}, not {len(ids)} times")
    try:
        return [parse_id(one) for one in ids]
    except ValueError as error:
        raise BadRequest(str(error)) from None
