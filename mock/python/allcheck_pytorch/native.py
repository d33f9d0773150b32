"""The native part, and what it calls back. native/python.h declares the same structs."""

from __future__ import annotations

import ctypes
import sys
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from . import direct_calls, exits, host_copies, hub, interrupts, races

# From enum Outcome.
FAILED, PENDING, FINISHED = -1, 0, 1

# Its functions, without their prefix, once it is loaded.
functions = SimpleNamespace()

# Each has its result, and then its arguments. The first ones are quick, and keep Python's lock.
_QUICK: dict[str, tuple[Any, ...]] = {
    "install": (None,),
    "install_quick_attention": (None,),
    "set_python": (None, c_void_p),
    "set_outcome": (None, c_int, c_char_p),
    "last_error": (c_char_p,),
    "note_bad_fork": (None,),
    "get_device": (c_int,),
    "set_device": (None, c_int),
    "get_stream": (c_int64, c_int),
    "new_stream": (c_int64, c_int),
    "private_stream": (c_int64, c_int),
    "set_stream": (None, c_int, c_int64),
    "set_memory": (None, c_int, c_int64, c_int64),
    "set_default_generator": (None, c_int, c_void_p),
    "pin": (None, c_void_p, c_size_t),
    "unpin": (c_bool, c_void_p),
    "map_storage": (c_bool, c_void_p, c_void_p),
    "can_attend": (c_bool, c_int, c_void_p, c_void_p, c_void_p, c_bool, c_bool, c_bool),
    "begin_collective": (c_void_p, c_int64, c_char_p, c_int, c_int64, c_bool),
    "earlier_collectives": (c_size_t, c_void_p, POINTER(c_int64), c_size_t),
    "note_launch": (None, c_void_p),
    "make_stream_wait": (None, c_void_p),
    "stream_after": (c_int64, c_void_p),
    "free_collective": (None, c_void_p),
}
_SLOW: dict[str, tuple[Any, ...]] = {
    "stage": (c_int, c_void_p, c_void_p, c_void_p, c_bool, c_bool, c_bool),
    "record_event": (None, c_char_p, POINTER(c_void_p), c_size_t),
    "deliver": (c_int, c_void_p, c_bool),
    "make_host_wait": (c_int, c_void_p, c_bool),
}

_DeviceCount = CFUNCTYPE(c_int)
_FinishCollective = CFUNCTYPE(None, c_int64, c_bool)
_ReportRace = CFUNCTYPE(None, POINTER(races.Use), POINTER(races.Use), c_bool)
_ReportUnsupported = CFUNCTYPE(None, c_char_p)
_ReportCPUTensor = CFUNCTYPE(None, c_char_p, c_char_p)
_ReportEarlyUse = CFUNCTYPE(None, c_char_p)


class _Python(ctypes.Structure):
    _fields_ = (
        ("device_count", _DeviceCount),
        ("finish_collective", _FinishCollective),
        ("report_race", _ReportRace),
        ("report_unsupported", _ReportUnsupported),
        ("report_cpu_tensor", _ReportCPUTensor),
        ("report_early_use", _ReportEarlyUse),
    )


def _finish_collective(collective: int, waits: bool) -> None:
    try:
        is_finished = sys.modules[f"{__package__}.work"].finish(collective, waits)
        functions.set_outcome(FINISHED if is_finished else PENDING, b"")
    except BaseException as error:  # ctypes would print it, and go on
        _fail_collective(error)


def _fail_collective(error: BaseException) -> None:
    functions.set_outcome(FAILED, hub.encode(interrupts.message_for(error)))


def _report_cpu_tensor(op: bytes, group: bytes) -> None:
    sys.modules[f"{__package__}.distributed"].report_cpu_tensor(op.decode(), group.decode(errors="replace"))


_device_count = ctypes.cast(hub.library.acmock_visible_count, _DeviceCount)
_python = _Python(
    _device_count,
    _FinishCollective(_finish_collective),
    _ReportRace(lambda earlier, later, is_reuse: races.report(earlier.contents, later.contents, is_reuse)),
    _ReportUnsupported(lambda feature: hub.report_unsupported(feature.decode())),
    _ReportCPUTensor(_report_cpu_tensor),
    _ReportEarlyUse(lambda op: host_copies.report_early_use(op.decode())),
)


def load(path: Path) -> None:
    """Takes torch's CUDA device type over. torch._C must be loaded, and have made no use of CUDA."""
    for library, declarations in ((ctypes.PyDLL(str(path)), _QUICK), (ctypes.CDLL(str(path)), _SLOW)):
        for name, types in declarations.items():
            setattr(functions, name, hub.declare(library, f"allcheck_{name}", *types))
    functions.set_python(ctypes.byref(_python))
    functions.install()
    direct_calls.install(ctypes.CDLL(str(path)))
    exits.install()
    interrupts.install(_finish_collective.__code__, _fail_collective)
    # A kernel may run while the interpreter is ending, after this module has been cleared.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(_python))


def check(outcome: int) -> bool:
    """Returns whether the outcome is FINISHED. It raises hub.Failure for FAILED."""
    if outcome == FAILED:
        raise hub.Failure(functions.last_error().decode(errors="replace"))
    return outcome == FINISHED
