"""Supplies the functions of torch._C that torch.cuda is built on: devices, and the start of CUDA."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import torch

from . import cuda_memory, cuda_streams, direct_calls, hub
from .native import functions as native
from .refusals import refuse_cuda_functions, refusing

CUDA_VERSION = 13020
NCCL_VERSION = (2, 32, 7)

# CUdevice_attribute's numbers, by the names that torch's properties have.
_ATTRIBUTES = {
    "max_threads_per_block": 1,
    "shared_memory_per_block": 8,
    "warp_size": 10,
    "clock_rate": 13,
    "multi_processor_count": 16,
    "is_integrated": 18,
    "pci_bus_id": 33,
    "pci_device_id": 34,
    "memory_clock_rate": 36,
    "memory_bus_width": 37,
    "L2_cache_size": 38,
    "max_threads_per_multi_processor": 39,
    "pci_domain_id": 50,
    "major": 75,
    "minor": 76,
    "shared_memory_per_multiprocessor": 81,
    "regs_per_multiprocessor": 82,
    "is_multi_gpu_board": 84,
    "shared_memory_per_block_optin": 97,
}
_MAX_NAME = 256
_UUID_BYTES = 16


@dataclass
class _State:
    has_started: bool = False
    is_bad_fork: bool = False


_state = _State()


class DeviceProperties:
    """torch._C._CudaDeviceProperties."""

    major: int
    minor: int
    multi_processor_count: int

    def __init__(self, device: int) -> None:
        gpu = hub.library.acmock_gpu_of(device)
        value = ctypes.c_int()
        for name, attribute in _ATTRIBUTES.items():
            hub.library.acmock_attribute(gpu, attribute, ctypes.byref(value))
            setattr(self, name, value.value)
        text = ctypes.create_string_buffer(_MAX_NAME)
        hub.library.acmock_name(gpu, text, ctypes.c_size_t(_MAX_NAME))
        self.name = self.gcnArchName = text.value.decode()
        hub.library.acmock_uuid(gpu, text)
        self.uuid = uuid.UUID(bytes=text.raw[:_UUID_BYTES])
        self.total_memory = cuda_memory.capacity(device)

    def __repr__(self) -> str:
        return (
            f"_CudaDeviceProperties(name={self.name!r}, major={self.major}, minor={self.minor}, "
            f"total_memory={self.total_memory >> 20}MB, multi_processor_count={self.multi_processor_count}, uuid={self.uuid})"
        )


def device_count() -> int:
    return int(hub.library.acmock_visible_count())


@functools.cache
def _cuda_runtime() -> ctypes.CDLL:
    return ctypes.CDLL(str(hub.LIBRARIES / "libcudart.so.13"))


def _query_device_count() -> int:
    """Goes through the mock's CUDA, so that a run which does no more is known to have asked."""
    count = ctypes.c_int()
    _cuda_runtime().cudaGetDeviceCount(ctypes.byref(count))
    return count.value


def _start() -> None:
    if device_count() == 0:
        raise RuntimeError("No CUDA GPUs are available")
    hub.note_kernels()
    generators = tuple(torch.Generator(torch.device("cuda", device)) for device in range(device_count()))
    for device, generator in enumerate(generators):
        native.set_default_generator(device, generator._cdata)
        cuda_memory.set_fraction(1.0, device)
    torch.cuda.default_generators = generators
    _state.has_started = True


def _note_fork() -> None:
    if _state.has_started:
        _state.is_bad_fork = True
        native.note_bad_fork()


def _set_device(device: int) -> None:
    torch.cuda._lazy_init()
    if not 0 <= device < device_count():
        raise torch.AcceleratorError("CUDA error: invalid device ordinal")
    native.set_device(device)
    direct_calls.set_device(device)


def _get_device() -> int:
    return int(native.get_device())


def _exchange_device(device: int) -> int:
    if device < 0:
        return -1
    earlier = _get_device()
    _set_device(device)
    return earlier


def _ignore(answer: object = None) -> Callable[..., Any]:
    """Returns a new function each time, since Dynamo tells torch's functions apart by their identity."""
    return lambda *_, **__: answer


def _submodule(name: str, **members: object) -> ModuleType:
    module = ModuleType(f"torch._C.{name}")
    vars(module).update(members)
    sys.modules[module.__name__] = module
    return module


def _runtime() -> ModuleType:
    return _submodule(
        "_cudart",
        cudaError=type("cudaError", (int,), {"success": 0}),
        cudaGetErrorString=_ignore("an error of the mock's"),
        cudaProfilerStart=_ignore(0),
        cudaProfilerStop=_ignore(0),
        cudaMemGetInfo=cuda_memory.free_and_total,
        cudaHostRegister=cuda_memory.register_host,
        cudaHostUnregister=cuda_memory.unregister_host,
    )


def _nvtx() -> ModuleType:
    names = ("rangePushA", "rangePop", "rangeStartA", "rangeEnd", "markA", "deviceRangeStart", "deviceRangeEnd")
    return _submodule("_nvtx", **{name: _ignore(0) for name in names})


def _device_functions() -> dict[str, Callable[..., Any]]:
    major, minor, patch = NCCL_VERSION
    return {
        "_cuda_init": _start,
        "_cuda_isInBadFork": lambda: _state.is_bad_fork,
        "_cuda_getDeviceCount": _query_device_count,
        "_cuda_getDevice": _get_device,
        "_cuda_setDevice": _set_device,
        "_cuda_exchangeDevice": _exchange_device,
        "_cuda_maybeExchangeDevice": lambda device: _exchange_device(device),
        "_cuda_hasPrimaryContext": lambda device: _state.has_started and device == _get_device(),
        "_cuda_canDeviceAccessPeer": lambda device, peer: device != peer,
        "_cuda_getArchFlags": _ignore("sm_90"),
        "_cuda_getCompiledVersion": _ignore(CUDA_VERSION),
        "_cuda_get_sync_debug_mode": _ignore(0),
        "_cuda_get_cudnn_benchmark_limit": _ignore(10),
        "_nccl_version": _ignore(major << 32 | minor << 16 | patch),
        "_nccl_version_suffix": _ignore(b""),
        **{f"_cuda_{name}": _ignore() for name in ("sleep", "set_sync_debug_mode", "set_cudnn_benchmark_limit", "clearCublasWorkspaces")},
        **{f"_cuda_{verb}{library}WorkspaceSize": _ignore() for verb in ("set", "reset") for library in ("Cublas", "CublasLt")},
        **{f"_cuda_get{library}WorkspaceSize": _ignore(0) for library in ("Cublas", "CublasLt")},
    }


def install() -> None:
    """It is called before torch.cuda is imported."""
    refuse_cuda_functions()
    for name, function in {**_device_functions(), **cuda_streams.FUNCTIONS, **cuda_memory.FUNCTIONS}.items():
        setattr(torch._C, name, function)
    torch._C._has_cuda = True
    torch._C._CudaDeviceProperties = DeviceProperties
    torch._C._CudaStreamBase = cuda_streams.StreamBase
    torch._C._CudaEventBase = cuda_streams.EventBase
    torch._C._MemPool = torch._C._HostMemPool = cuda_memory.Pool
    torch._C._CUDAGraph = type("_CUDAGraph", (), {"__new__": refusing("a CUDA graph of PyTorch's")})
    torch._C._graph_pool_handle = lambda: (0, 1)
    torch._C._cudart = _runtime()
    torch._C._nvtx = _nvtx()
    sys.modules["torch.cuda"]._get_device_properties = DeviceProperties  # type: ignore[attr-defined]
    os.register_at_fork(after_in_child=_note_fork)
