"""Dataclasses as compressed JSON, checked against their annotations on the way back in."""

import dataclasses
import functools
import json
import types
import typing
import zlib
from typing import Any, Literal, TypeVar

from tb_nan_plugin.format.schema import FormatError

MAX_INFLATED_BYTES = 64 << 20

T = TypeVar("T")


def inflate(data: bytes | memoryview, limit: int = MAX_INFLATED_BYTES) -> bytes:
    stream = zlib.decompressobj()
    try:
        result = stream.decompress(data, limit + 1)
    except zlib.error as error:
        raise FormatError(f"broken compressed data ({error})") from None
    if len(result) > limit or not stream.eof:
        raise FormatError(f"compressed data that is cut off or inflates past {limit} bytes")
    return result


def dump(document: Any) -> bytes:
    return zlib.compress(json.dumps(_plain(document), separators=(",", ":")).encode())


def parse(data: bytes | memoryview, kind: type[T]) -> T:
    text = inflate(data)
    try:
        document: T = _build(json.loads(text), kind)
    except (ValueError, TypeError, RecursionError, OverflowError) as error:
        raise FormatError(f"a malformed {kind.__name__} record ({error})") from None
    return document


def _plain(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        items = ((field, getattr(value, field.name)) for field in dataclasses.fields(value))
        return {field.name: _plain(item) for field, item in items if item != field.default}
    return value


_hints: Any = functools.cache(typing.get_type_hints)


def _build(value: Any, kind: Any) -> Any:
    if kind in (str, bool, int):
        if type(value) is kind and (kind is not int or abs(value) < 2**63):
            return value
    elif kind is float:
        if type(value) in (int, float):
            return float(value)
    elif dataclasses.is_dataclass(kind):
        if isinstance(value, dict):
            # Unknown keys are skipped, so that a later release may add some.
            known = {key: hint for key, hint in _hints(kind).items() if key in value}
            return kind(**{key: _build(value[key], hint) for key, hint in known.items()})  # type: ignore[operator]
    else:
        origin, arguments = typing.get_origin(kind), typing.get_args(kind)
        if origin in (types.UnionType, typing.Union):
            return None if value is None else _build(value, arguments[0])
        if origin is Literal and value in arguments:
            return value
        if origin is tuple and isinstance(value, list):
            return tuple(_build(item, arguments[0]) for item in value)
    raise TypeError(f"{value!r:.40} is not a {kind}")
