"""The products of matrices whose result has another type than the factors: with out_dtype, or of scaled 8-bit floats."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import hub

# How many elements in a row or column share a scale, where it is neither one nor all.
_BLOCK = 128
# cuBLAS needs the sizes of 8-bit matrices to be multiples of this.
_ALIGNMENT = 16


def _with_out_dtype(product: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def kernel(*arguments: Any, **options: Any) -> Tensor:
        *tensors, dtype = arguments
        given = tensors[-1].dtype
        if tensors[-2].dtype != given:
            raise RuntimeError(f"input dtypes must be the same, got {tensors[-2].dtype} and {given}")
        if dtype != given and not (dtype == torch.float32 and given in (torch.float16, torch.bfloat16)):
            raise RuntimeError("out_dtype must be the same as input dtype or fp32 for fp16/bf16 inputs")
        return product(*(tensor.to(dtype) for tensor in tensors), **options)

    return kernel


def _scaled(matrix: Tensor, scale: Tensor) -> Tensor:
    """The scale is one for the matrix, or one for each row, column or block."""
    if scale.dtype != torch.float32:
        raise NotImplementedError(hub.report_unsupported(f"aten::_scaled_mm with scales of {scale.dtype}"))
    if scale.numel() == 1:
        return matrix.float() * scale.reshape(())
    if scale.dim() != 2:
        raise RuntimeError(f"Invalid scaling configuration: a scale of shape {tuple(scale.shape)} must have one element or two dimensions")
    for dim, size in enumerate(matrix.shape):
        if scale.size(dim) not in (1, size, -(-size // _BLOCK)):
            raise RuntimeError(f"Invalid scaling configuration: a scale of shape {tuple(scale.shape)} for a matrix of shape {tuple(matrix.shape)}")
        if scale.size(dim) not in (1, size):
            scale = scale.repeat_interleave(_BLOCK, dim).narrow(dim, 0, size)
    return matrix.float() * scale


def _scaled_mm(left: Tensor, right: Tensor, left_scale: Tensor, right_scale: Tensor, *options: Any, out: Tensor | None = None) -> Tensor:
    bias, _, dtype = (*options, None, None, None)[:3]
    if left.dim() != 2 or right.dim() != 2 or left.element_size() != 1 or right.element_size() != 1:
        raise RuntimeError("mat1 and mat2 must be matrices of 8-bit floats")
    if right.size(0) % _ALIGNMENT or right.size(1) % _ALIGNMENT:
        raise RuntimeError(f"mat2 shape ({right.size(0)}x{right.size(1)}) must be divisible by {_ALIGNMENT}")
    if left.stride(1) != 1 or right.stride(0) != 1:
        raise RuntimeError("Only multiplication of row-major and column-major matrices is supported by cuBLASLt")
    product = _scaled(left, left_scale) @ _scaled(right, right_scale)
    if bias is not None:
        product += bias
    return product.to(dtype or left.dtype) if out is None else out.resize_(product.shape).copy_(product)


KERNELS: dict[str, Callable[..., Any]] = {
    **{
        f"{name}.{overload}": _with_out_dtype(getattr(torch, name))
        for name in ("mm", "bmm", "addmm", "baddbmm")
        for overload in ("dtype", "dtype_out")
    },
    "_scaled_mm": _scaled_mm,
    "_scaled_mm.out": _scaled_mm,
}
