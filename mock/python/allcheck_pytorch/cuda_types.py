"""torch.cuda.FloatTensor and its kin for the CPU build, whose own ones make no tensors and cannot be the default type."""

from __future__ import annotations

import sys
from typing import Any

import torch


class _TensorType(type):
    """Stands for one of torch's types, and has its name, by which Tensor.type() knows it."""

    original: Any

    def __call__(cls, *arguments: Any, **options: Any) -> Any:
        return torch.empty(0, dtype=cls.original.dtype, layout=cls.original.layout, device="cuda").new(*arguments, **options)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, cls.original)

    def __getattr__(cls, name: str) -> Any:
        return getattr(cls.original, name)

    def __repr__(cls) -> str:
        return repr(cls.original)


class _DefaultType:
    """torch._C._set_default_tensor_type, to which a CUDA type is a default dtype and a default device."""

    def __init__(self) -> None:
        self._set = torch._C._set_default_tensor_type
        self._has_set_device = False

    def __call__(self, wanted: Any) -> None:
        is_cuda = isinstance(wanted, _TensorType)
        self._set(getattr(torch, wanted.original.__name__) if is_cuda else wanted)
        if is_cuda or self._has_set_device:
            torch.set_default_device("cuda" if is_cuda else None)
        self._has_set_device = is_cuda


def install() -> None:
    for original in torch._tensor_classes:
        if original.is_cuda:
            module, name = sys.modules[original.__module__], original.__name__
            setattr(module, name, _TensorType(f"{module.__name__}.{name}", (), {"original": original}))
    torch._C._set_default_tensor_type = _DefaultType()
