"""Dataclasses as compressed JSON, checked against their annotations on the way back in."""

import dataclasses
import functools
import json
import types
import typing
import zlib
from collections.abc import Callable, Hashable
from typing import Any, Literal, TypeVar

from tb_nan_plugin.format.schema import FormatError

# Room for a model of 50,000 tensors. A value takes far more memory than its text, so values and
# objects are counted too, before anything is parsed.
MAX_INFLATED_BYTES = 16 << 20
MAX_VALUES = 1_500_000
MAX_OBJECTS = 125_000
# Lists of real tensor names shrink up to about 50 times, and a row of zeros 1,000 times.
MAX_INFLATION = 100
_TOO_LARGE = "compressed data that inflates past the limits for its kind of record"

T = TypeVar("T")
Builder = Callable[[object], object]


class Allowance:
    """Bounds what all the documents of a run may cost: a largest one, and what their size earns."""

    def __init__(self) -> None:
        self._bytes = MAX_INFLATED_BYTES

    def inflate(self, data: bytes | memoryview) -> bytes:
        room = min(self._bytes + MAX_INFLATION * len(data), MAX_INFLATED_BYTES)
        self._bytes = 0  # One that is refused has had its turn.
        text = inflate(data, room)
        objects = text.count(b"{")
        values = objects + text.count(b"[") + text.count(b",")
        share = max(values / MAX_VALUES, objects / MAX_OBJECTS)
        cost = max(len(text), int(share * MAX_INFLATED_BYTES))
        self._bytes = max(room - cost, 0)
        if cost > room:
            raise FormatError(_TOO_LARGE)
        return text


def inflate(data: bytes | memoryview, limit: int) -> bytes:
    stream = zlib.decompressobj()
    try:
        result = stream.decompress(data, limit + 1)
    except zlib.error as error:
        raise FormatError(f"broken compressed data ({error})") from None
    if len(result) > limit:
        raise FormatError(_TOO_LARGE)
    if not stream.eof:
        raise FormatError("compressed data that is cut off")
    return result


def dump(document: object) -> bytes:
    return zlib.compress(json.dumps(_plain(document), separators=(",", ":")).encode())


def parse(data: bytes | memoryview, kind: type[T], allowance: Allowance | None = None) -> T:
    text = (allowance or Allowance()).inflate(data)
    try:
        return typing.cast(T, _builder(typing.cast(Hashable, kind))(json.loads(text)))
    except (ValueError, TypeError, RecursionError, OverflowError) as error:
        raise FormatError(f"a malformed {kind.__name__} record ({error})") from None


def _plain(value: object) -> object:
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        items = ((field, getattr(value, field.name)) for field in dataclasses.fields(value))
        return {_key(field): _plain(item) for field, item in items if item != field.default}
    return value


def _key(field: dataclasses.Field[Any]) -> str:
    return str(field.metadata.get("key", field.name))


@functools.cache
def _builder(kind: Any) -> Builder:
    """A function that turns parsed JSON into a value of the annotation `kind`."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        present = _builder(arguments[0])
        return lambda value: None if value is None else present(value)
    if origin is tuple:
        item = _builder(arguments[0])
        return lambda value: tuple(map(item, _checked(value, list)))
    if origin is Literal:
        return functools.partial(_one_of, arguments)
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        hints, names = typing.get_type_hints(kind), dataclasses.fields(kind)
        fields = {_key(field): (field.name, _builder(hints[field.name])) for field in names}

        def build(value: object) -> object:
            """Unknown keys are skipped, so that a later release may add some."""
            known = ((fields[k], v) for k, v in _checked(value, dict).items() if k in fields)
            return kind(**{name: builder(v) for (name, builder), v in known})

        return build
    return {int: _integer, float: _number}.get(kind) or functools.partial(_checked, kind=kind)


def _checked(value: object, kind: type[T]) -> T:
    if type(value) is not kind:
        raise TypeError(f"a {type(value).__name__} stands where a {kind.__name__} should")
    return value


def _integer(value: object) -> int:
    if type(value) is not int or abs(value) >= 2**63:
        raise TypeError("a whole number of up to 63 bits is missing")
    return value


def _number(value: object) -> float:
    return float(value) if type(value) is int else _checked(value, float)


def _one_of(choices: tuple[str, ...], value: object) -> object:
    if value not in choices:
        raise ValueError(f"{_checked(value, str)!r:.40} is not one of {choices}")
    return value
