"""A process group as the hub has it, and the communicators and streams that ProcessGroupNCCL would keep for it."""

from __future__ import annotations

import contextlib
import datetime
import os
from collections.abc import Iterator, Sequence

from . import hub, native, staging, work
from .calls import Call, Tensor, words

_TRUE = ("1", "y", "yes", "t", "true")


class Group:
    """Its methods raise DistBackendError for what the hub refuses. Its ranks are its own, and not the job's."""

    def __init__(self, name: str, comm: int) -> None:
        self.name = name
        self.comm = comm
        self.sequence_number = 0
        # It has failed once the program has been told so.
        self.has_failed = False
        self.is_released = False
        self.has_blocking_wait = any(os.environ.get(name, "").lower() in _TRUE for name in ("TORCH_NCCL_BLOCKING_WAIT", "NCCL_BLOCKING_WAIT"))
        self._is_formed = False
        # A communicator is known by its device, and by its peer if it is a pair's. Each has a stream, and a last launch.
        self._streams: dict[tuple[int, int | None], int] = {}
        self._last_launches: dict[tuple[int, int | None], int] = {}

    @classmethod
    def join(cls, name: str, timeout: datetime.timedelta, address: str, rank: int, size: int, job_rank: int) -> Group:
        try:
            return cls(name, hub.join_group(address, _describe(name, timeout), rank, size, job_rank, staging.home_device()))
        except hub.Failure as failure:
            raise work.backend_error(failure) from None

    def new_subgroup(self, name: str, timeout: datetime.timedelta, ranks: Sequence[int], creation: hub.Words) -> Group:
        with self._asking():
            return Group(name, hub.new_subgroup(self.comm, _describe(name, timeout), ranks, creation))

    def announce(self, terms: str, creation: hub.Words, waits: bool) -> None:
        """Tells all its ranks that this one is creating a group. They must do likewise, on the same terms."""
        with self._asking():
            hub.announce_group(self.comm, terms, creation, waits)

    @property
    def devices(self) -> list[int]:
        """Those on which it has communicators."""
        return [device for device, _ in self._streams]

    def connect(self, device: int, peer: int | None, name: str, text: str) -> None:
        """Waits for the other ranks as the making of a communicator does, unless it has that one. The words are those of what needs it."""
        if (device, peer) in self._streams:
            return
        text += f" on cuda:{device}"
        if self.devices and device not in self.devices:
            text += f" (the wrong device? Its earlier calls on the group were on cuda:{self.devices[0]})"
        with self._asking():
            hub.use_gpu(self.comm, device, peer, words(name, text))
        self._streams[device, peer] = native.functions.private_stream(device)

    def launch(self, calls: Sequence[Call], result: list[Tensor], is_async: bool, peer: int | None = None) -> work.Work:
        """Launches the calls together. With a peer, they use that pair's own communicator.

        A GPU may run collectives one at a time, whatever their groups, and so they must come in one order (NCCL's guide, "Using multiple
        NCCL communicators concurrently"). ProcessGroupNCCL makes further communicators so that sends and recvs need not wait for those.
        """
        first = calls[0]
        key = (first.tensor.device.index, peer)
        self.connect(*key, first.name, first.text)
        self.sequence_number += 1
        launched = work.Work(self, calls, self._streams[key], is_async, result)
        is_concurrent = all(call.name in ("send", "recv") for call in calls)
        with self._asking():
            launched.launch(self._last_launches.get(key), is_concurrent)
        self._last_launches[key] = launched.id
        return launched

    def finish_calls(self) -> None:
        for pending in work.pending_in(self):
            pending.make_host_wait()

    def destroy(self) -> None:
        """Waits for its calls, and releases it. A group that has failed is released all the same."""
        try:
            if not self.has_failed and not self.is_released:
                self.finish_calls()
                with self._asking():
                    hub.destroy_comm(self.comm)
                self.is_released = True
        finally:
            self.abort()

    def abort(self) -> None:
        if self.is_released:
            return
        self.is_released = True
        hub.abort_comm(self.comm)
        for pending in work.pending_in(self):
            with contextlib.suppress(work.BackendError):
                pending.finish(waits=False)

    @contextlib.contextmanager
    def _asking(self) -> Iterator[None]:
        """Surrounds a request about the group, which must have all its ranks by then."""
        if self.is_released:
            raise work.backend_error(f'group "{self.name}" has been destroyed or aborted')
        try:
            if not self._is_formed:
                hub.await_comm(self.comm)
                self._is_formed = True
            yield
        except hub.Failure as failure:
            self.has_failed = True
            raise work.backend_error(failure) from None


def _describe(name: str, timeout: datetime.timedelta) -> hub.ProcessGroup:
    longest = 2**63 - 1
    return hub.ProcessGroup(hub.encode(name), min(int(timeout.total_seconds() * 1e9), longest))
