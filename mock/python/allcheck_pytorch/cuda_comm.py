"""torch._C's functions for moving tensors among the GPUs of one process: torch.cuda.comm, and so DataParallel, and torch.cuda.nccl.

They are made of copies. One call has all the ranks' tensors, so no rank can differ, and the hub is not told.
"""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Optional

import torch
from torch import Tensor

from .refusals import refusing

# ncclRedOp_t's first five. The last is the average.
_REDUCTIONS = (torch.add, torch.mul, torch.maximum, torch.minimum, torch.add)
_AVERAGE = 4
_UNIQUE_ID_BYTES = 128

# One for each GPU. None stands for the current one.
Streams = Optional[Sequence[Any]]


def _gpu(index: int) -> torch.device:
    return torch.device("cuda", index)


def _copy_all(targets: Sequence[Tensor], sources: Sequence[Tensor]) -> list[Tensor]:
    return [target.copy_(source, non_blocking=True) for target, source in zip(targets, sources, strict=True)]


def _broadcast_coalesced(tensors: Sequence[Tensor], devices: Sequence[int], buffer_size: int) -> list[list[Tensor]]:
    if any(tensor.get_device() != devices[0] for tensor in tensors):
        raise RuntimeError(f"All tensors must be on devices[0]: {devices[0]}")
    return [list(tensors), *([tensor.detach().to(_gpu(device), copy=True) for tensor in tensors] for device in devices[1:])]


def _scatter(tensor: Tensor, devices: Sequence[int], sizes: Sequence[int] | None, dim: int, streams: Streams) -> list[Tensor]:
    if sizes is not None and len(sizes) != len(devices):
        raise RuntimeError(f"Expected devices and chunk_sizes to be of same length, but got {len(devices)} and {len(sizes)}")
    chunks = tensor.chunk(len(devices), dim) if sizes is None else tensor.split(list(sizes), dim)
    results = []
    for chunk, device, stream in zip(chunks, devices, streams or [None] * len(devices)):
        with torch.cuda.stream(stream):
            results.append(chunk.to(_gpu(device), non_blocking=True))
    return results


def _scatter_out(tensor: Tensor, targets: Sequence[Tensor], dim: int, streams: Streams) -> Sequence[Tensor]:
    chunks = tensor.split([target.size(dim) for target in targets], dim)
    for chunk, target, stream in zip(chunks, targets, streams or [None] * len(targets)):
        with torch.cuda.stream(stream):
            target.copy_(chunk, non_blocking=True)
    return targets


def _gather(tensors: Sequence[Tensor], dim: int, destination: int | None) -> Tensor:
    """The destination -1 is the CPU, and None is the current GPU."""
    device = "cuda" if destination is None else "cpu" if destination == -1 else _gpu(destination)
    return torch.cat([tensor.to(device) for tensor in tensors], dim)


def _check_ranks(inputs: Sequence[Tensor], communicators: object) -> None:
    if communicators is not None:
        refusing("a communicator of torch.cuda.nccl.init_rank")()
    if not all(tensor.is_cuda and tensor.is_contiguous() for tensor in inputs):
        raise RuntimeError("input and output elements have to be contiguous cuda dense Tensors")
    if len({tensor.device for tensor in inputs}) != len(inputs):
        raise RuntimeError("inputs must be on unique devices")
    if len({(tensor.numel(), tensor.dtype) for tensor in inputs}) != 1:
        raise RuntimeError("all inputs must have the same number of elements and the same type")


def _reduced(inputs: Sequence[Tensor], op: int) -> Tensor:
    total: Tensor = functools.reduce(_REDUCTIONS[op], (tensor.detach().flatten().to(inputs[0].device) for tensor in inputs))
    return total / len(inputs) if op == _AVERAGE else total


def _deliver(outputs: Sequence[Tensor], results: Sequence[Tensor]) -> None:
    _copy_all([output.detach().view(-1) for output in outputs], [result.detach() for result in results])


@contextlib.contextmanager
def _collective(inputs: Sequence[Tensor], streams: Streams, communicators: object) -> Iterator[None]:
    _check_ranks(inputs, communicators)
    with contextlib.ExitStack() as stack:
        for stream in streams or ():
            stack.enter_context(torch.cuda.stream(stream))
        yield


def _nccl_all_reduce(inputs: Sequence[Tensor], outputs: Sequence[Tensor], op: int, streams: Streams, communicators: object) -> None:
    with _collective(inputs, streams, communicators):
        _deliver(outputs, [_reduced(inputs, op)] * len(inputs))


def _nccl_reduce(inputs: Sequence[Tensor], output: Tensor, root: int, op: int, streams: Streams, communicators: object) -> None:
    with _collective(inputs, streams, communicators):
        _deliver([output], [_reduced(inputs, op)])


def _nccl_broadcast(inputs: Sequence[Tensor], root: int, streams: Streams, communicators: object) -> None:
    with _collective(inputs, streams, communicators):
        _deliver(inputs, [inputs[root].flatten().clone()] * len(inputs))


def _nccl_all_gather(inputs: Sequence[Tensor], outputs: Sequence[Tensor], streams: Streams, communicators: object) -> None:
    flat = [tensor.flatten() for tensor in inputs]
    with _collective(inputs, streams, communicators):
        _deliver(outputs, [_gather(flat, 0, inputs[0].get_device())] * len(inputs))


def _nccl_reduce_scatter(inputs: Sequence[Tensor], outputs: Sequence[Tensor], op: int, streams: Streams, communicators: object) -> None:
    with _collective(inputs, streams, communicators):
        _deliver(outputs, _reduced(inputs, op).chunk(len(inputs)))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "_broadcast": lambda tensor, devices: [tensor.to(_gpu(device), non_blocking=True) for device in devices],
    "_broadcast_out": lambda tensor, targets: _copy_all(targets, [tensor] * len(targets)),
    "_broadcast_coalesced": _broadcast_coalesced,
    "_scatter": _scatter,
    "_scatter_out": _scatter_out,
    "_gather": _gather,
    "_gather_out": lambda tensors, target, dim: target.copy_(_gather(tensors, dim, target.get_device())),
    "_nccl_all_reduce": _nccl_all_reduce,
    "_nccl_reduce": _nccl_reduce,
    "_nccl_broadcast": _nccl_broadcast,
    "_nccl_all_gather": _nccl_all_gather,
    "_nccl_reduce_scatter": _nccl_reduce_scatter,
    "_nccl_unique_id": lambda: os.urandom(_UNIQUE_ID_BYTES),
    "_nccl_init_rank": refusing("torch.cuda.nccl.init_rank"),
}
