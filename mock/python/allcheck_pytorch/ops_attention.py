"""The ops of flash, memory-efficient and cuDNN attention. Results are laid out as CUDA's are, which compiled graphs rely on.

A seed is a CPU tensor. torch leaves out the last arguments of a call if they have their defaults, so the functions have those too.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from . import hub
from .attention import Attention, take_seed, window_bias
from .native import functions as native

# Efficient attention pads each head's log-sum-exp to a multiple of this.
_LOG_SUM_UNIT = 32
# Its custom_mask_type.
_CAUSAL_FROM_TOP_LEFT, _CAUSAL_FROM_BOTTOM_RIGHT = 1, 2

Results = tuple[Any, ...]


def _like(model: Tensor, result: Tensor) -> Tensor:
    if result.shape != model.shape:
        return _by_sequence(result) if model.stride(2) > model.stride(1) else result.contiguous()
    return result if result.stride() == model.stride() else torch.empty_like(model).copy_(result)


def _by_sequence(result: Tensor) -> Tensor:
    transposed = result.transpose(1, 2)
    return result if transposed.is_contiguous() else transposed.contiguous().transpose(1, 2)


def _state(seed: int) -> tuple[Tensor, Tensor]:
    state = torch.scalar_tensor(seed, dtype=torch.int64, device="cpu")
    return state, state.clone()


def _reject(op: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None and value is not False:
            raise NotImplementedError(hub.report_unsupported(f"aten::{op} with {name}"))


def _flash(inputs: Results, dropout: float, is_causal: bool, scale: float | None, seed: int, window: Results = (None, None)) -> Attention:
    """Flash attention's causal mask ends at the last key."""
    query, key, value = inputs
    left, right = (None if size is None or size < 0 else size for size in window)
    if left is None and right is None and (not is_causal or query.size(2) == key.size(2)):
        return Attention(query, key, value, None, is_causal, scale, dropout, seed)
    return Attention(query, key, value, window_bias(query, key, left, 0 if is_causal else right), False, scale, dropout, seed)


def _sdpa_flash(
    query: Tensor, key: Tensor, value: Tensor, dropout: float = 0.0, is_causal: bool = False, debugs: bool = False, *, scale: float | None = None
) -> Results:
    _reject("_scaled_dot_product_flash_attention", return_debug_mask=debugs)
    seed = take_seed(dropout, query.device)
    output, log_sum = _flash((query, key, value), dropout, is_causal, scale, seed).forward()
    return _like(query, output), log_sum.contiguous(), None, None, query.size(2), key.size(2), *_state(seed), query.new_empty(0)


def _sdpa_flash_backward(gradient: Tensor, *arguments: Any, scale: float | None = None) -> Results:
    inputs, (output, log_sum, *_, dropout, is_causal, seed, _) = arguments[:3], arguments[3:]
    gradients = _flash(inputs, dropout, is_causal, scale, int(seed)).backward(gradient, output, log_sum)
    return tuple(map(_like, inputs, gradients))


def _with_defaults(arguments: Results, required: int, *defaults: object) -> Results:
    return arguments + defaults[len(arguments) - required :]


def _sdpa_efficient(*arguments: Any, scale: float | None = None) -> Results:
    query, key, value, bias, _, dropout, is_causal = _with_defaults(arguments, 5, 0.0, False)
    seed = take_seed(dropout, query.device)
    output, log_sum = Attention(query, key, value, bias, is_causal, scale, dropout, seed).forward()
    padded = torch.constant_pad_nd(log_sum, (0, -query.size(2) % _LOG_SUM_UNIT))
    return _by_sequence(output), padded.contiguous(), *_state(seed)


def _sdpa_efficient_backward(gradient: Tensor, *arguments: Any, scale: float | None = None) -> Results:
    query, key, value, bias, output, log_sum, seed, _, dropout, is_needed, is_causal = _with_defaults(arguments, 10, False)
    needs_bias = bias is not None and is_needed[3]
    attention = Attention(query, key, value, bias, is_causal, scale, dropout, int(seed))
    gradients = attention.backward(gradient, output, log_sum[..., : query.size(2)], needs_bias)
    return *map(_by_sequence, gradients[:3]), gradients[3] if needs_bias else None


def _sdpa_cudnn(*arguments: Any, scale: float | None = None) -> Results:
    query, key, value, bias, _, dropout, is_causal, debugs = _with_defaults(arguments, 5, 0.0, False, False)
    _reject("_scaled_dot_product_cudnn_attention", return_debug_mask=debugs)
    seed = take_seed(dropout, query.device)
    output, log_sum = Attention(query, key, value, bias, is_causal, scale, dropout, seed).forward()
    return _like(query, output), log_sum.unsqueeze(-1).contiguous(), None, None, query.size(2), key.size(2), *_state(seed), None


def _sdpa_cudnn_backward(gradient: Tensor, *arguments: Any, scale: float | None = None) -> Results:
    query, key, value, output, log_sum, seed, _, bias, *_, dropout, is_causal = arguments
    gradients = Attention(query, key, value, bias, is_causal, scale, dropout, int(seed)).backward(gradient, output, log_sum.flatten(2))
    return tuple(map(_like, (query, key, value), gradients))


# The ops below these take tensors of the shape (batch, sequence, heads, head size). Given the bounds of sequences, they have no batch.


def _sequences(bounds: Tensor | None, *tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Yields the tensors' parts for each sequence in Attention's shape, or else the whole batch."""
    if bounds is None:
        yield tuple(tensor.transpose(1, 2) for tensor in tensors)
        return
    for start, end in itertools.pairwise(bounds.tolist()):
        yield tuple(tensor[None, start:end].transpose(1, 2) for tensor in tensors)


def _window(op: str, options: dict[str, Any]) -> Results:
    _reject(op, **{name: options.get(name) for name in ("seqused_k", "alibi_slopes", "block_table", "grad_logsumexp")})
    return options.get("window_size_left"), options.get("window_size_right")


def _flash_forward(*arguments: Any, scale: float | None = None, **options: Any) -> Results:
    query, key, value, query_bounds, key_bounds, _, _, dropout, is_causal, debugs = arguments
    _reject("_flash_attention_forward", return_debug_mask=debugs)
    window, seed = _window("_flash_attention_forward", options), take_seed(dropout, query.device)
    output, log_sums = torch.zeros_like(query), []
    parts = zip(_sequences(query_bounds, query, output), _sequences(key_bounds, key, value))
    for index, ((own_query, own_output), keys_and_values) in enumerate(parts):
        computed, log_sum = _flash((own_query, *keys_and_values), dropout, is_causal, scale, seed + index, window).forward()
        own_output.copy_(computed)
        log_sums.append(log_sum)
    log_sum = torch.cat(log_sums, -1).contiguous()
    if query_bounds is not None:
        log_sum = torch.constant_pad_nd(log_sum[0], (0, query.size(0) - log_sum.size(-1)))
    return output, log_sum, *_state(seed), query.new_empty(0)


def _flash_backward(*arguments: Any, scale: float | None = None, **options: Any) -> Results:
    gradient, query, key, value, output, log_sum, query_bounds, key_bounds, _, _, dropout, is_causal, seed, _ = arguments
    window = _window("_flash_attention_backward", options)
    of_query, of_key, of_value = map(torch.zeros_like, (query, key, value))
    parts = zip(_sequences(query_bounds, query, of_query, gradient, output, log_sum.mT), _sequences(key_bounds, key, value, of_key, of_value))
    for index, ((own_query, of_own_query, *saved), (own_key, own_value, of_own_key, of_own_value)) in enumerate(parts):
        attention = _flash((own_query, own_key, own_value), dropout, is_causal, scale, int(seed) + index, window)
        for target, computed in zip((of_own_query, of_own_key, of_own_value), attention.backward(saved[0], saved[1], saved[2])):
            target.copy_(computed)
    return of_query, of_key, of_value


def _efficient_inputs(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, mask_type: int) -> Results:
    query, key, value = next(_sequences(None, query, key, value))
    if mask_type == _CAUSAL_FROM_BOTTOM_RIGHT:
        bias = window_bias(query, key, None, 0) + (0 if bias is None else bias)
    return query, key, value, bias


def _efficient_forward(*arguments: Any, scale: float | None = None, **options: Any) -> Results:
    query, key, value, bias, query_bounds, _, _, _, dropout, mask_type = arguments[:10]
    _reject("_efficient_attention_forward", cu_seqlens_q=query_bounds, **options)
    inputs = _efficient_inputs(query, key, value, bias, mask_type)
    output, *rest = _sdpa_efficient(*inputs, True, dropout, mask_type == _CAUSAL_FROM_TOP_LEFT, scale=scale)
    return output.transpose(1, 2), *rest, query.size(1), key.size(1)


def _efficient_backward(*arguments: Any, scale: float | None = None, num_splits_key: int | None = None, **options: Any) -> Results:
    gradient, query, key, value, bias, output, query_bounds, _, _, _, log_sum, dropout, seed, offset, mask_type, needs_bias = arguments
    _reject("_efficient_attention_backward", cu_seqlens_q=query_bounds, **options)
    inputs = _efficient_inputs(query, key, value, bias, mask_type)
    saved = (output.transpose(1, 2), log_sum, seed, offset, dropout, (True, True, True, needs_bias), mask_type == _CAUSAL_FROM_TOP_LEFT)
    *gradients, of_bias = _sdpa_efficient_backward(gradient.transpose(1, 2), *inputs, *saved, scale=scale)
    return *(each.transpose(1, 2) for each in gradients), of_bias


KERNELS: dict[str, Callable[..., Any]] = {
    "_scaled_dot_product_flash_attention": _sdpa_flash,
    "_scaled_dot_product_flash_attention_backward": _sdpa_flash_backward,
    "_scaled_dot_product_efficient_attention": _sdpa_efficient,
    "_scaled_dot_product_efficient_attention_backward": _sdpa_efficient_backward,
    "_scaled_dot_product_cudnn_attention": _sdpa_cudnn,
    "_scaled_dot_product_cudnn_attention_backward": _sdpa_cudnn_backward,
    "_flash_attention_forward": _flash_forward,
    "_flash_attention_backward": _flash_backward,
    "_efficient_attention_forward": _efficient_forward,
    "_efficient_attention_backward": _efficient_backward,
}


def _checker(backend: Any) -> Callable[..., bool]:
    def can_use(call: Any, debug: bool = False) -> bool:
        tensors = (tensor._cdata for tensor in (call.query, call.key, call.value))
        return bool(native.can_attend(backend.value, *tensors, call.attn_mask is not None, call.is_causal, call.enable_gqa))

    return can_use


# These are torch._C's.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "_is_flash_attention_available": lambda: True,
    "_is_cudnn_attention_decode_disabled": lambda: False,
    "_can_use_flash_attention": _checker(torch._C._SDPBackend.FLASH_ATTENTION),
    "_can_use_mem_efficient_attention": _checker(torch._C._SDPBackend.EFFICIENT_ATTENTION),
    "_can_use_cudnn_attention": _checker(torch._C._SDPBackend.CUDNN_ATTENTION),
}
