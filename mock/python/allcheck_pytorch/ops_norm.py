"""The ops of SyncBatchNorm, and RMSNorm's backward pass. Statistics of 16-bit tensors are in float32. None makes the host wait."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def _wide(tensor: Tensor) -> Tensor:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def _all_but_channels(batch: Tensor) -> list[int]:
    return [0, *range(2, batch.dim())]


def _per_channel(values: Tensor, batch: Tensor) -> Tensor:
    return values.reshape(-1, *[1] * (batch.dim() - 2))


def _stats(batch: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    variance, mean = torch.var_mean(_wide(batch), _all_but_channels(batch), correction=0)
    return mean, (variance + epsilon).rsqrt()


def _gather_stats(batch: Tensor, means: Tensor, inverse_deviations: Tensor, *arguments: Any) -> tuple[Tensor, Tensor]:
    """Each row of the statistics is one rank's, and has a count of elements, which may be 0."""
    running_mean, running_variance, momentum, epsilon, counts = arguments
    counts = (counts if isinstance(counts, Tensor) else means.new_full(means.shape[:1], counts)).to(means.dtype).reshape(-1, 1)
    total = counts.sum()
    mean = (means * counts).sum(0) / total
    variances = torch.where(counts > 0, inverse_deviations.pow(-2) - epsilon, 0)
    squares = ((variances + (means - mean).square()) * counts).sum(0)
    for running, current in ((running_mean, mean), (running_variance, squares / (total - 1))):
        if running is not None:
            running.copy_((1 - momentum) * running + momentum * current)
    return mean, (squares / total + epsilon).rsqrt()


def _normalize(batch: Tensor, weight: Tensor | None, bias: Tensor | None, mean: Tensor, inverse_deviation: Tensor, epsilon: float) -> Tensor:
    factor = inverse_deviation if weight is None else inverse_deviation * weight
    result = (batch - _per_channel(mean, batch)) * _per_channel(factor, batch)
    return (result if bias is None else result + _per_channel(bias, batch)).to(batch.dtype)


def _reduce_gradient(gradient: Tensor, batch: Tensor, mean: Tensor, inverse_deviation: Tensor, weight: Tensor | None, *is_needed: bool) -> Any:
    needs_input, needs_weight, needs_bias = is_needed
    total = _wide(gradient).sum(_all_but_channels(batch))
    centred_total = (gradient * (batch - _per_channel(mean, batch))).sum(_all_but_channels(batch))
    dtype = (total if weight is None else weight).dtype
    return (
        *((total, centred_total) if needs_input else (None, None)),
        (centred_total * inverse_deviation).to(dtype) if needs_weight else None,
        total.to(dtype, copy=True) if needs_bias else None,
    )


def _input_gradient(gradient: Tensor, batch: Tensor, mean: Tensor, inverse_deviation: Tensor, weight: Tensor | None, *sums: Tensor) -> Tensor:
    total, centred_total, counts = sums
    slope = inverse_deviation.square() * centred_total / counts.sum()
    projected = gradient - _per_channel(total / counts.sum(), batch) - (batch - _per_channel(mean, batch)) * _per_channel(slope, batch)
    factor = inverse_deviation if weight is None else inverse_deviation * weight
    return (projected * _per_channel(factor, batch)).to(batch.dtype)


def _rms_norm_backward(gradient: Tensor, tensor: Tensor, shape: list[int], inverse_rms: Tensor, weight: Tensor | None, is_needed: list[bool]) -> Any:
    inverse_rms = _wide(inverse_rms).reshape(*tensor.shape[: -len(shape)], *[1] * len(shape))
    normalized = tensor * inverse_rms
    weighted = _wide(gradient) if weight is None else _wide(gradient) * weight
    of_input = (weighted - normalized * (weighted * normalized).mean(list(range(-len(shape), 0)), keepdim=True)) * inverse_rms
    of_weight = (gradient * normalized).sum_to_size(shape).to(weight.dtype) if weight is not None and is_needed[1] else None
    return of_input.to(tensor.dtype).contiguous() if is_needed[0] else None, of_weight


KERNELS: dict[str, Callable[..., Any]] = {
    "batch_norm_stats": _stats,
    "batch_norm_gather_stats": _gather_stats,
    "batch_norm_gather_stats_with_counts": _gather_stats,
    "batch_norm_elemt": _normalize,
    "batch_norm_elemt.out": lambda *arguments, out: out.resize_as_(arguments[0]).copy_(_normalize(*arguments)),
    "batch_norm_backward_reduce": _reduce_gradient,
    "batch_norm_backward_elemt": _input_gradient,
    "_fused_rms_norm_backward": _rms_norm_backward,
}
