"""Lets a program give its tensors to NCCL itself. native/direct_calls.h describes that."""

from __future__ import annotations

import ctypes

from . import hub


class _HubFunctions(ctypes.Structure):
    _fields_ = (("gpu_of", ctypes.c_void_p), ("sync_device", ctypes.c_void_p), ("take_back", ctypes.c_void_p))


def install(native: ctypes.CDLL) -> None:
    functions = (hub.library.acmock_gpu_of, hub.library.acmock_device_sync, hub.library.acmock_take_back)
    native.allcheck_set_hub(ctypes.byref(_HubFunctions(*(ctypes.cast(function, ctypes.c_void_p) for function in functions))))
    hub.library.acmock_set_lender(native.allcheck_lend)


def set_device(device: int) -> None:
    """NCCL makes a communicator on the GPU that is current in the mock's CUDA."""
    hub.library.acmock_set_current(hub.library.acmock_gpu_of(device))
