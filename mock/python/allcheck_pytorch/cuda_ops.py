"""Registers the ops that have a kernel only for CUDA, and that are made here of others. The native part refuses the rest by name."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from . import ops_attention, ops_matmul, ops_norm, ops_rnn
from .native import functions as native

# Its kernels last as long as it does.
_library = torch.library.Library("aten", "IMPL", "CUDA")


def _fused_dropout(tensor: torch.Tensor, kept_share: float, generator: torch.Generator | None = None) -> tuple[torch.Tensor, torch.Tensor]:
    mask = torch.empty_like(tensor, dtype=torch.uint8).bernoulli_(kept_share, generator=generator)
    return tensor * mask / kept_share, mask


_OTHER_KERNELS: dict[str, Callable[..., Any]] = {
    "_fused_dropout": _fused_dropout,
    # A storage of the mock's cannot be copied on write.
    "_lazy_clone": lambda tensor: tensor.clone(),
    "_masked_scale": lambda tensor, mask, scale: tensor * mask * scale,
    **{f"_use_{library}_ctc_loss{overload}": lambda *_: False for library in ("cudnn", "miopen") for overload in ("", ".Tensor")},
}


def _as_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Hides the ops that the function calls from autocast and from the program's modes, as those within any kernel are."""

    @functools.wraps(function)
    def kernel(*arguments: Any, **options: Any) -> Any:
        with torch._C._DisableAutocast(), torch._C.DisableTorchFunction(), torch._C._AutoDispatchBelowAutograd():
            return function(*arguments, **options)

    return kernel


def install() -> None:
    for kernels in (_OTHER_KERNELS, ops_attention.KERNELS, ops_matmul.KERNELS, ops_norm.KERNELS, ops_rnn.KERNELS):
        for name, function in kernels.items():
            _library.impl(name, _as_kernel(function))
    native.install_quick_attention()
    for name, function in ops_attention.FUNCTIONS.items():
        setattr(torch._C, name, function)
