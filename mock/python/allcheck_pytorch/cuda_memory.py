"""torch._C's functions for CUDA's caching allocator. The native allocator counts this process's tensors, and caches nothing."""

from __future__ import annotations

import ctypes
import functools
import itertools
from collections.abc import Callable
from typing import Any

import torch

from . import hub
from .native import functions as native

# cudaErrorHostMemoryNotRegistered.
_NOT_REGISTERED = 713

_fractions: dict[int, float] = {}
_pool_ids = itertools.count(1)
# The memory that a program has asked for by address, and has yet to free.
_raw_blocks: dict[int, torch.Tensor] = {}


class Pool:
    """torch._C._MemPool. Nothing is cached, so a pool is only a name, and its allocator is never called."""

    def __init__(self, allocator: object = None, *_: object, **__: object) -> None:
        self._id = (0, next(_pool_ids))

    @property
    def id(self) -> tuple[int, int]:
        return self._id

    @property
    def allocator_device(self) -> None:
        return None

    def use_count(self) -> int:
        return 1


@functools.cache
def capacity(device: int) -> int:
    total = ctypes.c_size_t()
    hub.library.acmock_memory_info(hub.library.acmock_gpu_of(device), None, ctypes.byref(total))
    return total.value


def set_fraction(fraction: float, device: int) -> None:
    _fractions[device] = fraction
    native.set_memory(device, capacity(device), int(fraction * capacity(device)))


def free_and_total(device: int) -> tuple[int, int]:
    free, total = torch._C._accelerator_getMemoryInfo(device)
    return free, total


def register_host(pointer: int, size: int, flags: int) -> int:
    native.pin(pointer, size)
    return 0


def unregister_host(pointer: int) -> int:
    return 0 if native.unpin(pointer) else _NOT_REGISTERED


def _allocate_raw(size: int, stream: int) -> int:
    block = torch.empty(size, dtype=torch.uint8, device="cuda")
    _raw_blocks[block.data_ptr()] = block
    return int(block.data_ptr())


def _free_raw(pointer: int) -> None:
    if _raw_blocks.pop(pointer, None) is None and pointer != 0:
        raise RuntimeError(f"invalid device pointer: {pointer:#x}")


def _stats(device: int) -> dict[str, Any]:
    """Adds, as zeros, those that only CUDA's allocator has."""
    stats: dict[str, Any] = torch._C._accelerator_getDeviceStats(device)
    zero = dict.fromkeys(("current", "peak", "allocated", "freed"), 0)
    for name in ("allocation", "segment", "active", "inactive_split", "inactive_split_bytes"):
        stats.setdefault(name, {pool: dict(zero) for pool in ("all", "small_pool", "large_pool")})
    for name in ("oversize_allocations", "oversize_segments"):
        stats.setdefault(name, dict(zero))
    for name in ("num_alloc_retries", "num_ooms", "num_sync_all_streams", "num_device_alloc", "num_device_free", "max_split_size"):
        stats.setdefault(name, 0)
    return stats


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "_cuda_memoryStats": _stats,
    "_cuda_resetPeakMemoryStats": lambda device: torch._C._accelerator_resetPeakStats(device),
    "_cuda_resetAccumulatedMemoryStats": lambda device: torch._C._accelerator_resetAccumulatedStats(device),
    "_cuda_emptyCache": lambda: torch._C._accelerator_emptyCache(),
    "_cuda_setMemoryFraction": set_fraction,
    "_cuda_getMemoryFraction": lambda device: _fractions[device],
    "_cuda_getAllocatorBackend": lambda: "native",
    "_cuda_cudaCachingAllocator_is_enabled": lambda: True,
    "_cuda_cudaCachingAllocator_enable": lambda is_enabled: None,
    "_cuda_cudaCachingAllocator_raw_alloc": _allocate_raw,
    "_cuda_cudaCachingAllocator_raw_delete": _free_raw,
    **{f"_cuda_{name}": lambda *_: None for name in ("beginAllocateToPool", "beginAllocateCurrentThreadToPool", "endAllocateToPool", "releasePool")},
    **{f"_host_{verb}AllocateCurrentThreadToPool": lambda *_: None for verb in ("begin", "end")},
    "_cuda_ipc_collect": lambda: None,
    "_cuda_hostMemoryStats": lambda: {},
    "_cuda_resetPeakHostMemoryStats": lambda: None,
    "_cuda_resetAccumulatedHostMemoryStats": lambda: None,
    "_host_emptyCache": lambda: None,
    # No history is kept, so a snapshot is empty.
    "_cuda_isHistoryEnabled": lambda: False,
    "_cuda_memoryMetadataSupported": lambda: False,
    "_cuda_getMemoryMetadata": lambda: "",
    "_cuda_setMemoryMetadata": lambda metadata: None,
    "_cuda_annotateMemory": lambda *_: None,
    "_cuda_allocationTraceback": lambda *_: None,
    "_cuda_record_memory_history": lambda *_, **__: None,
    "_cuda_record_memory_history_legacy": lambda *_, **__: None,
    "_cuda_attach_out_of_memory_observer": lambda observer: None,
    "_cuda_memorySnapshot": lambda *_: {"segments": [], "device_traces": [], "external_annotations": []},
}
