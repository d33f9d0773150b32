"""Shows each launch to torch's profiler as ProcessGroupNCCL does. The event has its input's shape, and takes no time."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence

import torch

from . import native
from .calls import Call

# ProcessGroupNCCL's titles, for the calls that it does not name as torch.distributed does.
_TITLES = {
    "all_gather_into_tensor": "_all_gather_base",
    "reduce_scatter_tensor": "_reduce_scatter_base",
    "all_to_all_single": "all_to_all",
    "gather_single": "gather",
    "barrier": "all_reduce_barrier",
}


def record(calls: Sequence[Call], rank: int) -> None:
    """The calls are those of one method of the backend's, on that rank of the group."""
    if not torch._C._autograd._profiler_enabled():
        return
    first = calls[0]
    title = _TITLES.get(first.name, first.name)
    if title in ("send", "recv"):
        title += f" {rank}{'->' if title == 'send' else '<-'}{first.root_or_peer}"
    inputs = first.inputs or [first.tensor]
    if first.whole is not None:
        inputs = [first.whole]
    addresses = (ctypes.c_void_p * len(inputs))(*(tensor._cdata for tensor in inputs))
    native.functions.record_event(f"nccl:{title}".encode(), addresses, len(inputs))
