"""Keeps losses out of mixed precision."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, ParamSpec, TypeVar

import torch

_P = ParamSpec("_P")
_R = TypeVar("_R")


def full_precision(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Run `function` with autocast off and its 16-bit tensors widened to float32.

    bfloat16 rounds 0.998 to 1, and these methods live on the difference.
    """

    @functools.wraps(function)
    def widened(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        tensors = (value for value in (*args, *kwargs.values()) if isinstance(value, torch.Tensor))
        device = next((tensor.device.type for tensor in tensors), "cpu")
        casts = torch.amp.is_autocast_available(device)
        call: Callable[..., _R] = function
        with torch.autocast(device, enabled=False) if casts else nullcontext():
            return call(*map(_widen, args), **{key: _widen(v) for key, v in kwargs.items()})

    return widened


def _widen(value: Any) -> Any:
    half = isinstance(value, torch.Tensor) and value.dtype in (torch.float16, torch.bfloat16)
    return value.float() if half else value
