"""Where the tensors of a launch go in the hub's memory. Those that overlap do so there too, so that the hub can judge that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .calls import Call, Tensor

# Each tensor, or run of tensors, starts at a multiple of this, unless it overlaps another.
_ALIGNMENT = 64


class Offsets(NamedTuple):
    """Those of one call's input, output, and factor of a PREMUL_SUM."""

    send: int
    recv: int
    factor: int


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


class _Run(NamedTuple):
    tensors: Sequence[Tensor]
    # torch copies the lists of a call that is not raw, so those overlap nothing.
    is_raw: bool


def _place(runs: Sequence[_Run]) -> tuple[list[int], int]:
    """Returns an offset for each run of tensors, and the size of them all."""
    offsets = [0] * len(runs)
    spans = []
    size = 0
    for index, (run, is_raw) in enumerate(runs):
        if is_raw and len(run) == 1 and run[0].nbytes > 0:
            spans.append((run[0].data_ptr(), run[0].nbytes, index))
        else:
            offsets[index] = size
            size += _aligned(sum(tensor.nbytes for tensor in run))
    # Within a cluster of spans that overlap, an address and its offset differ by the shift.
    shift = cluster_end = 0
    for start, length, index in sorted(spans):
        if start >= cluster_end:
            shift = _aligned(size) - start
        cluster_end = max(cluster_end, start + length)
        offsets[index] = start + shift
        size = cluster_end + shift
    return offsets, _aligned(size)


def lay_out(calls: Sequence[Call]) -> tuple[list[Offsets], int]:
    """Returns each call's offsets, and the size of the memory."""
    if len(calls) == 1 and calls[0].is_in_place and calls[0].reduction.factor is None:
        return [Offsets(0, 0, 0)], calls[0].tensor.nbytes
    runs = []
    for call in calls:
        runs.append(_Run([call.tensor] if call.is_in_place else call.inputs, call.is_raw))
        runs.append(_Run([] if call.is_in_place else call.outputs, call.is_raw))
    places, size = _place(runs)
    offsets = []
    for call, send, recv in zip(calls, places[::2], places[1::2]):
        offsets.append(Offsets(send, send if call.is_in_place else recv, size))
        size += _ALIGNMENT if call.reduction.factor is not None else 0
    return offsets, size
