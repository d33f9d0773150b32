"""torch._C's streams and events for CUDA, made of those that torch has for any device."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import torch

from . import hub, races, sites
from .native import functions as native

# c10::DeviceType::CUDA.
CUDA = 1
# An H100's, from the least to the greatest.
_PRIORITY_RANGE = (0, -5)

# By the stream's id. A priority is only told back.
_priorities: dict[int, int] = {}


class StreamBase(torch._C.Stream):
    """torch._C._CudaStreamBase. A stream's handle is its id."""

    def __new__(cls, priority: int = 0, stream_id: int = 0, device_index: int = 0, device_type: int = 0, stream_ptr: int | None = None) -> Any:
        torch.cuda._lazy_init()
        if not device_type:
            device_index = native.get_device()
            stream_id = native.new_stream(device_index) if stream_ptr is None else stream_ptr
            races.stream_makers[stream_id] = sites.caller()
            _priorities[stream_id] = min(max(priority, _PRIORITY_RANGE[1]), _PRIORITY_RANGE[0])
        return super().__new__(cls, stream_id=stream_id, device_index=device_index, device_type=CUDA)

    @property
    def cuda_stream(self) -> int:
        return int(self.stream_id)

    @property
    def priority(self) -> int:
        return _priorities.get(self.stream_id, 0)

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return _PRIORITY_RANGE


class EventBase(torch._C.Event):
    """torch._C._CudaEventBase. It keeps its own time, since torch's elapsed_time takes no subclass."""

    _is_timed: bool
    _recorded_at: float | None = None

    def __new__(cls, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False, external: bool = False) -> Any:
        event = super().__new__(cls, torch.device("cuda"), enable_timing=enable_timing)
        event._is_timed = enable_timing
        return event

    def record(self, stream: Any = None) -> None:
        super().record(stream)
        self._recorded_at = time.perf_counter()

    def elapsed_time(self, end: EventBase) -> float:
        if not (self._is_timed and end._is_timed):
            raise ValueError("Both events must be created with argument 'enable_timing=True'.")
        if self._recorded_at is None or end._recorded_at is None:
            raise ValueError("Both events must be recorded before calculating elapsed time.")
        if not (self.query() and end.query()):
            raise RuntimeError("Both events must be completed before calculating elapsed time.")
        return (end._recorded_at - self._recorded_at) * 1000

    @property
    def cuda_event(self) -> int:
        return int(self.event_id)

    def ipc_handle(self) -> bytes:
        raise NotImplementedError(hub.report_unsupported("an event of PyTorch's that is shared between processes"))


def _checked(device: int) -> int:
    if device >= hub.library.acmock_visible_count():
        raise torch.AcceleratorError("CUDA error: invalid device ordinal")
    return device if device >= 0 else int(native.get_device())


def _set_stream(stream_id: int, device_index: int, device_type: int) -> None:
    native.set_device(_checked(device_index))
    native.set_stream(_checked(device_index), stream_id)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "_cuda_getCurrentStream": lambda device: (native.get_stream(_checked(device)), _checked(device), CUDA),
    "_cuda_getCurrentRawStream": lambda device: native.get_stream(_checked(device)),
    "_cuda_getDefaultStream": lambda device: (0, _checked(device), CUDA),
    "_cuda_getStreamFromExternal": lambda handle, device: (handle, _checked(device), CUDA),
    "_cuda_setStream": _set_stream,
    "_cuda_synchronize": lambda: torch._C._accelerator_synchronizeDevice(native.get_device()),
    "_cuda_isCurrentStreamCapturing": lambda: False,
}
