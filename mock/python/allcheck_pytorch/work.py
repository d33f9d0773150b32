"""A launch of some calls, from its start until its results are in their tensors.

The inputs are copied to the hub at the launch. The results are copied back when a kernel needs them or the host waits for them,
and only then does the process block. As in ProcessGroupNCCL, Work.wait() just has the current stream wait.
"""

from __future__ import annotations

import contextlib
import ctypes
import datetime
import itertools
import os
import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch._C import _distributed_c10d as c10d

from . import hub, layout, native, staging
from .calls import Call, Tensor

if TYPE_CHECKING:
    from .group import Group

# From so many pending launches on, a new one first takes the results of any that are complete. At the limit it waits for the oldest.
_COLLECT_FROM = 32
_MAX_PENDING = 1024
_POLL_SECONDS = 0.001
# The most streams that a launch is told to run after.
_MAX_EARLIER = 64

BackendError = torch._C._DistBackendError

_ids = itertools.count(1)
# By id, oldest first.
_pending: dict[int, Work] = {}
os.register_at_fork(after_in_child=_pending.clear)


def backend_error(failure: object) -> Exception:
    error: Exception = BackendError(f"NCCL error (allcheck mock): {failure}")
    return error


class Work(c10d.Work):
    """c10d's Work for a launch. It raises DistBackendError, once, from whatever first needs results that have failed."""

    def __init__(self, group: Group, calls: Sequence[Call], stream: int, is_async: bool, result: list[Tensor]) -> None:
        """Makes a work that has yet to be launched. An async one runs on the stream, its communicator's, and any other on the current one."""
        super().__init__()
        self.group = group
        self.id = next(_ids)
        self._calls = calls
        self._result = result
        self._device = calls[0].tensor.device.index
        self._is_barrier = calls[0].kind == hub.Kind.BARRIER
        self._text = f"{calls[0].text} at {calls[0].site}"
        self._sequence_number = group.sequence_number
        self._lock = threading.RLock()
        self._staging: staging.Staging | None = None
        self._failure: Exception | None = None
        self._was_polled = False
        self._launched_at = self._finished_at = time.monotonic()
        self._free = native.functions.free_collective
        self._native = native.functions.begin_collective(self.id, hub.encode(self._text), self._device, stream, is_async)

    def __del__(self) -> None:
        self._free(self._native)

    def launch(self, after: int | None, is_concurrent: bool) -> None:
        """Runs after whatever its stream does, and after the work with that id. Raises hub.Failure."""
        _collect()
        offsets, size = layout.lay_out(self._calls)
        memory = staging.Staging(size)
        calls = (hub.Call * len(self._calls))()
        for call, sent, own_offsets in zip(self._calls, calls, offsets):
            self._stage(call, sent, memory.address, own_offsets)

        ids = (ctypes.c_int64 * _MAX_EARLIER)()
        count = native.functions.earlier_collectives(self._native, ids, _MAX_EARLIER)
        earlier = {work._staging for work in map(_pending.get, (after or 0, *ids[:count])) if work is not None}
        hub.enqueue(self.group.comm, memory.stream, calls, [other.stream for other in earlier if other is not None], is_concurrent)
        self._staging = memory
        _pending[self.id] = self
        native.functions.note_launch(self._native)

    def _stage(self, call: Call, sent: hub.Call, address: int, offsets: layout.Offsets) -> None:
        sent.kind, sent.count, sent.dtype, sent.op = call.kind, call.count, call.dtype, call.reduction.op
        sent.root_or_peer, sent.words, sent.site = call.root_or_peer, call.words, hub.encode(call.site)
        sent.send, sent.recv = address + offsets.send, address + offsets.recv
        if call.reduction.factor is not None:
            sent.scalar = address + offsets.factor
            factor = torch.as_tensor(call.reduction.factor, dtype=call.tensor.dtype)
            self._stage_tensors([factor], sent.scalar, reads=True, writes=False, is_raw=True)
        if call.is_in_place:
            self._stage_tensors([call.tensor], sent.send, reads=bool(call.inputs), writes=bool(call.outputs), is_raw=call.is_raw)
        else:
            self._stage_tensors(call.inputs, sent.send, reads=True, writes=False, is_raw=call.is_raw)
            self._stage_tensors(call.outputs, sent.recv, reads=False, writes=True, is_raw=call.is_raw)

    def _stage_tensors(self, tensors: Sequence[Tensor], address: int, reads: bool, writes: bool, is_raw: bool) -> None:
        for tensor in tensors:
            native.check(native.functions.stage(self._native, tensor._cdata, address, reads, writes, is_raw))
            address += tensor.nbytes

    def finish(self, waits: bool) -> bool:
        """Delivers the results if they are there, or if it is to wait for them, and returns whether it has."""
        if not self._lock.acquire(blocking=waits):
            return False
        try:
            if self._staging is None:
                return True
            try:
                progress = hub.sync_stream(self._staging.stream, waits)
            except hub.Failure as failure:
                self.group.has_failed = True
                self._failure = backend_error(failure)
                self._end(self._staging, has_succeeded=False)
                raise backend_error(failure) from None
            if progress == hub.Progress.ABORTED:
                self._failure = backend_error(f"{self._text} was aborted")
            if progress != hub.Progress.PENDING:
                self._end(self._staging, has_succeeded=progress == hub.Progress.COMPLETE)
            return progress != hub.Progress.PENDING
        finally:
            self._lock.release()

    def _end(self, memory: staging.Staging, has_succeeded: bool) -> None:
        outcome = native.functions.deliver(self._native, has_succeeded)
        del _pending[self.id]
        self._staging = None
        self._calls = ()
        self._finished_at = time.monotonic()
        memory.release()
        native.check(outcome)

    def poll(self) -> bool:
        """Is finish, for a program that asks. Its first answer is no, so that luck does not hide a race from a program that ignores it."""
        is_first = not self._was_polled
        self._was_polled = True
        return not (is_first and self._staging is not None) and self.finish(waits=False)

    def make_host_wait(self, waits: bool = True) -> bool:
        try:
            return native.check(native.functions.make_host_wait(self._native, waits))
        except hub.Failure as failure:
            raise BackendError(str(failure)) from None

    # The rest is c10d's interface.

    def wait(self, timeout: datetime.timedelta | None = None) -> bool:
        """Blocks the host only for a barrier, with a timeout, or under TORCH_NCCL_BLOCKING_WAIT. At the timeout it aborts the group."""
        self.synchronize()
        if timeout:
            self._wait_until(time.monotonic() + timeout.total_seconds())
        elif self._is_barrier or self.group.has_blocking_wait:
            self.make_host_wait()
        return True

    def _wait_until(self, deadline: float) -> None:
        while not self.make_host_wait(waits=False):
            if time.monotonic() > deadline:
                self.group.abort()
                raise backend_error(f"caught collective operation timeout: {self._text} timed out in blocking wait")
            time.sleep(_POLL_SECONDS)

    def synchronize(self) -> None:
        native.functions.make_stream_wait(self._native)

    def block_current_stream(self) -> None:
        self.synchronize()

    def is_completed(self) -> bool:
        try:
            return self.make_host_wait(waits=False)
        except BackendError:
            return True

    def is_success(self) -> bool:
        return self.is_completed() and self._failure is None

    def exception(self) -> Exception | None:
        return self._failure

    def result(self) -> list[Tensor]:
        return self._result

    def get_future(self) -> Any:
        """As ProcessGroupNCCL's, it is complete at once. To wait for it, or to add a callback, has a stream wait for the work."""
        earlier = native.functions.get_stream(self._device)
        native.functions.set_stream(self._device, native.functions.stream_after(self._native))
        try:
            return torch.ops.allcheck.completed_future(self._result, torch.device("cuda", self._device))
        finally:
            native.functions.set_stream(self._device, earlier)

    def get_future_result(self) -> Any:
        """Unlike ProcessGroupNCCL's, this waits for the work."""
        with contextlib.suppress(BackendError):
            self.make_host_wait()
        future = torch.futures.Future()
        future.set_result(int(c10d.WorkResult.SUCCESS if self._failure is None else c10d.WorkResult.COMM_ERROR))
        return future

    def _get_duration(self) -> float:
        return (self._finished_at - self._launched_at) * 1000

    def _get_sequence_number(self) -> int:
        return self._sequence_number


def _collect() -> None:
    """Bounds what is held for results that nothing reads."""
    while len(_pending) >= _COLLECT_FROM:
        oldest = next(iter(list(_pending.values())))
        if not oldest.finish(waits=len(_pending) >= _MAX_PENDING):
            return


def finish(work_id: int, waits: bool) -> bool:
    """Serves the native part's finish_collective."""
    work = _pending.get(work_id)
    return work is None or (work.finish(waits=True) if waits else work.poll())


def pending_in(group: Group) -> list[Work]:
    return [work for work in list(_pending.values()) if work.group is group]
