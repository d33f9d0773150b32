"""Computes attention as CUDA's fused kernels do: the backward pass gets only the output, its log-sum-exp and a seed.

Tensors have the shape (batch, heads, sequence, head size). The CPU's fused kernel is used wherever it can be.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor

# By how much each op moves a CUDA generator on.
_OFFSET_STEP = 4


def take_seed(dropout: float, device: torch.device) -> int:
    """Moves the device's generator on, if there is dropout."""
    if dropout == 0:
        return 0
    generator = torch.cuda.default_generators[device.index]
    generator.set_offset(generator.get_offset() + _OFFSET_STEP)
    return abs(hash((generator.initial_seed(), generator.get_offset())))


def window_bias(query: Tensor, key: Tensor, left: int | None, right: int | None) -> Tensor:
    """Lets the last query see so many keys before and after the last key, and each other query likewise. None is no limit."""
    queries, keys = query.size(-2), key.size(-2)
    distance = torch.arange(keys, device=query.device) - torch.arange(keys - queries, keys, device=query.device).unsqueeze(1)
    is_hidden = (distance < -(math.inf if left is None else left)) | (distance > (math.inf if right is None else right))
    return query.new_zeros(queries, keys).masked_fill_(is_hidden, -math.inf)


class Attention(NamedTuple):
    query: Tensor
    key: Tensor
    value: Tensor
    # It is added to the scores.
    bias: Tensor | None
    # If it is set, the first query sees only the first key.
    is_causal: bool
    scale: float | None
    dropout: float
    seed: int

    def forward(self) -> tuple[Tensor, Tensor]:
        """Returns the output, and the log-sum-exp of each query's scores."""
        query, key, value = self[:3]
        if self._suits_fused_kernel():
            fused = torch._scaled_dot_product_flash_attention_for_cpu
            output, log_sum = fused(query, key, value, 0.0, self.is_causal, attn_mask=self.bias, scale=self.scale)
            return output, log_sum
        scores = self._scores()
        log_sum = scores.logsumexp(-1).nan_to_num(math.nan, math.inf, 0.0)
        weights = (scores - log_sum.unsqueeze(-1)).exp() * self._kept(scores)
        return (weights @ self._for_each_head(value)).to(query.dtype), log_sum

    def backward(self, gradient: Tensor, output: Tensor, log_sum: Tensor, needs_bias: bool = False) -> tuple[Tensor, ...]:
        """Returns the gradients of the query, key and value, and then that of the bias if it is needed."""
        query, key, value = self[:3]
        if self._suits_fused_kernel() and not needs_bias:
            fused = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward.default
            return tuple(fused(gradient, query, key, value, output, log_sum, 0.0, self.is_causal, attn_mask=self.bias, scale=self.scale))
        gradient = gradient.float()
        weights = (self._scores() - log_sum.unsqueeze(-1)).exp()
        kept = self._kept(weights)
        of_scores = weights * (gradient @ self._for_each_head(value).mT * kept - (gradient * output).sum(-1, keepdim=True))
        gradients = [
            of_scores @ self._for_each_head(key) * self._scale(),
            self._for_each_group(of_scores.mT @ query.float()) * self._scale(),
            self._for_each_group((weights * kept).mT @ gradient),
        ]
        if needs_bias and self.bias is not None:
            gradients.append(of_scores.sum_to_size(self.bias.shape))
        return tuple(each.to(query.dtype) for each in gradients)

    def _suits_fused_kernel(self) -> bool:
        is_empty = self.query.numel() == 0 or self.key.numel() == 0
        return self.dropout == 0 and self.query.size(-1) == self.value.size(-1) and not is_empty

    def _scale(self) -> float:
        return 1 / math.sqrt(self.query.size(-1)) if self.scale is None else self.scale

    def _for_each_head(self, grouped: Tensor) -> Tensor:
        return grouped.float().repeat_interleave(self.query.size(1) // grouped.size(1), 1)

    def _for_each_group(self, gradient: Tensor) -> Tensor:
        return gradient.unflatten(1, (self.key.size(1), -1)).sum(2)

    def _scores(self) -> Tensor:
        scores = self.query.float() @ self._for_each_head(self.key).mT * self._scale()
        if self.is_causal:
            scores += scores.new_full(scores.shape[-2:], -math.inf).triu(1)
        return scores if self.bias is None else scores + self.bias

    def _kept(self, weights: Tensor) -> Tensor | float:
        """Returns the factor of each weight under dropout."""
        if self.dropout in (0, 1):
            return 1.0 - self.dropout
        generator = torch.Generator(weights.device).manual_seed(self.seed)
        return weights.new_empty(weights.shape).bernoulli_(1 - self.dropout, generator=generator) / (1 - self.dropout)
