"""How tensors are named, and numbers spelled, in a reply."""

import re
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from tb_nan_plugin.diagnosis.evidence.limits import limits
from tb_nan_plugin.diagnosis.text.wording import called, part_of_model
from tb_nan_plugin.format.schema import PHASES, Key, Phase, Tensor
from tb_nan_plugin.format.timeline import Timeline

Json = dict[str, Any]

_ID = re.compile(rf"({'|'.join(PHASES)}|other)(?:\.(\d{{1,9}}))?(\.plain)?:(.*)", re.DOTALL)


def tensor_id(key: Key) -> str:
    """Such as `loss:loss`, `activation.1:hidden` for replica 1, or `other.plain:accuracy`."""
    name, phase, replica, plain = key
    suffixes = (f".{replica}" if replica else "") + (".plain" if plain else "")
    return f"{phase or 'other'}{suffixes}:{name}"


def parse_id(text: str) -> Key:
    match = _ID.fullmatch(text)
    if not match:
        raise ValueError(f"{text!r} names no tensor: try phase:name, such as loss:loss")
    phase = None if match[1] == "other" else cast(Phase, match[1])
    return match[4], phase, int(match[2] or 0), bool(match[3])


def describe(tensor: Tensor) -> Json:
    described: Json = {
        "id": tensor_id(tensor.key),
        "name": tensor.name,
        "phase": tensor.phase,
        "role": tensor.role,
        "dtype": tensor.dtype,
        "group": tensor.group,
        "replica": tensor.replica,
        "worker": tensor.worker,
        "traits": tensor.traits,
    }
    if called(tensor) != tensor.name:
        described["called"] = called(tensor)
    if tensor.role == "threshold" and tensor.inputs:
        described["part"] = part_of_model(tensor.inputs, f"{tensor.group}/")
    if tensor.role != "logits":
        return described
    limit = limits(tensor.dtype)
    edges = {
        "underflow": limit.underflow_gap,
        "slope": limit.slope_gap,
        "saturation": limit.saturating_logit,
    }
    return {**described, "limits": edges}


def tensors_of(timelines: Sequence[Timeline]) -> list[Tensor]:
    """The tensors of all attempts, once each, in execution order."""
    found = {tensor.key: tensor for timeline in timelines for tensor in timeline.tensors}
    return sorted(found.values(), key=lambda tensor: tensor.rank)


def numbers(values: ArrayLike) -> Any:
    """A number or nested lists of them, with None for whatever is not finite."""
    array = np.asarray(values, np.float64)
    return np.where(np.isfinite(array), array.astype(object), cast(Any, None)).tolist()
