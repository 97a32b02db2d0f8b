"""Rows for attention logits, whose growth comes before many a divergence."""

import contextlib
import math

import torch

from tb_nan_plugin.recording.torch.hooks.calls import Args, Kwargs

_QUERIES = 16  # of each head: the logits of all would cost a sixth of the attention again


def behind_softmax(logits: torch.Tensor, axis: int) -> torch.Tensor:
    """The mask is in by now, and only the largest logit of each query is free of it."""
    return logits.detach().amax(axis).clamp(min=0)


def inside_fused_attention(args: Args, kwargs: Kwargs) -> torch.Tensor | None:
    """Those of some evenly spaced queries with every key, before masking."""
    query, key = (
        args[n] if len(args) > n else kwargs[name] for n, name in enumerate(("query", "key"))
    )
    if query.is_nested or not query.numel() or not key.numel():
        return None
    scale = kwargs.get("scale") or 1 / math.sqrt(query.size(-1))
    wide = (
        torch.promote_types(query.dtype, torch.float32)
        if query.dtype is torch.float16
        else query.dtype
    )
    device, stride = query.device.type, math.ceil(query.size(-2) / _QUERIES)
    casts = torch.is_autocast_enabled(device)
    with torch.autocast(device, enabled=False) if casts else contextlib.nullcontext():
        some = query.detach()[..., ::stride, :].to(wide) * scale
        if kwargs.get("enable_gqa"):  # Several heads of queries share one of keys.
            some = some.reshape(*key.shape[:-2], -1, key.size(-1))
        logits: torch.Tensor = some @ key.detach().to(wide).mT
    return logits
