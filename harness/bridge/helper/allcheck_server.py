"""Carry out a rank's requests on a library, with NCCL's rule that a call returns on enqueue.

The main thread never waits for another rank. One more thread runs the operations of
every stream in the order of issue, which is the order that all ranks agree on.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import queue
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, NamedTuple, NoReturn, TypeVar

from allcheck_library import TRANSFERS, Call, Comm, Library, View
from allcheck_messages import (
    AbortRequest,
    AllocRequest,
    CallMessage,
    ConnectRequest,
    Created,
    DestroyRequest,
    DestroyStreamRequest,
    EnqueueRequest,
    Failure,
    FreeRequest,
    Joined,
    NewStreamRequest,
    OpenRequest,
    ReadRequest,
    Request,
    Result,
    SplitRequest,
    SyncRequest,
    Window,
    WriteRequest,
)
from allcheck_nixl import Nixl
from allcheck_paddle import Paddle
from allcheck_torch import Torch
from allcheck_wire import Refusal, Wire
from allcheck_words import kind_of
from allcheck_xla import Xla

T = TypeVar("T")

LIBRARIES: dict[str, Callable[[Wire, OpenRequest], Library]] = {"torch": Torch, "paddle": Paddle, "nixl": Nixl, "xla": Xla}
# These wait for other ranks as they open, which the main thread may not do.
OPENED_TOGETHER = ("xla",)


@dataclass
class Stream:
    # The first failure that a sync has yet to report.
    error: Exception | None = None
    # How many of its calls have yet to end.
    pending: int = 0


class Copy(NamedTuple):
    target: View
    source: View


class Table(Generic[T]):
    """Objects of one kind, by handle. Asking for a handle that it lacks raises a Refusal."""

    def __init__(self, noun: str, handles: Iterator[int]) -> None:
        self.noun = noun
        self.handles = handles
        self.entries: dict[int, T] = {}

    def add(self, value: T) -> int:
        handle = next(self.handles)
        self.entries[handle] = value
        return handle

    def find(self, handle: int) -> T:
        if handle not in self.entries:
            raise Refusal("invalid", f"the {self.noun} has been released, or never existed")
        return self.entries[handle]

    def remove(self, handle: int) -> T:
        self.find(handle)
        return self.entries.pop(handle)


class Server:
    """It has a method for each request, named as the op. That replies, arranges for a reply, or raises what the reply is to say."""

    library: Library

    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        handles = itertools.count(1)
        self.buffers: Table[View] = Table("buffer", handles)
        self.streams: Table[Stream] = Table("stream", handles)
        self.comms: Table[Comm] = Table("communicator", handles)
        self.counting = threading.Lock()
        self.operations: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        threading.Thread(target=self.run_operations, daemon=True).start()

    def run_operations(self) -> NoReturn:
        while True:
            # Nothing keeps the operation once it has run, or its buffers and its communicator would outlive their release.
            self.operations.get()()

    def handle(self, request: Request) -> None:
        method = getattr(self, "op_" + request["op"])
        self.attempt(request, lambda: method(request))

    def attempt(self, request: Request, action: Callable[[], None]) -> None:
        """Run an action that replies to the request. If it raises instead, reply with that failure."""
        try:
            action()
        except Exception as error:
            self.wire.reply({"id": request["id"], "result": None, "failure": failure_of(error)})

    def attempt_in_turn(self, request: Request, action: Callable[[], None]) -> None:
        """Attempt the action once every operation before it has ended."""
        self.operations.put(lambda: self.attempt(request, action))

    def succeed(self, request: Request, result: Result = None, data: memoryview | None = None) -> None:
        self.wire.reply({"id": request["id"], "result": result, "failure": None}, data)

    def op_open(self, request: OpenRequest) -> None:
        threading.Thread(target=sweep_openmp_marker, args=(request["marker_sweep"],), daemon=True).start()

        def open_library() -> None:
            self.library = LIBRARIES[request["library"]](self.wire, request)
            self.succeed(request, self.library.describe())

        if request["library"] in OPENED_TOGETHER:
            self.attempt_in_turn(request, open_library)
        else:
            open_library()

    def op_alloc(self, request: AllocRequest) -> None:
        buffer = self.library.memory.alloc(request["size"], request["on_host"])
        self.succeed(request, Created(handle=self.buffers.add(buffer)))

    def op_free(self, request: FreeRequest) -> None:
        self.buffers.remove(request["buffer"])
        self.succeed(request)

    def view(self, window: Window) -> View:
        buffer = self.buffers.find(window["buffer"])
        start = window["offset"]
        end = start + window["size"]
        if not 0 <= start <= end <= len(buffer):
            raise Refusal("invalid", f"bytes {start} to {end} overrun a buffer of {len(buffer)}")
        return buffer[start:end]

    def view_or_none(self, window: Window) -> View | None:
        return self.view(window) if window["size"] else None

    def op_write(self, request: WriteRequest) -> None:
        try:
            target = self.view(request["window"])
        except Refusal:
            # The bytes must still be read, to reach the next request.
            self.wire.read_into(memoryview(bytearray(request["window"]["size"])))
            raise
        self.library.memory.write(target, self.wire.read_into)
        self.succeed(request)

    def op_read(self, request: ReadRequest) -> None:
        self.succeed(request, data=self.library.memory.read(self.view(request["window"])))

    def op_new_stream(self, request: NewStreamRequest) -> None:
        self.succeed(request, Created(handle=self.streams.add(Stream())))

    def op_destroy_stream(self, request: DestroyStreamRequest) -> None:
        self.streams.remove(request["stream"])
        self.succeed(request)

    def op_sync(self, request: SyncRequest) -> None:
        stream = self.streams.find(request["stream"])

        def report() -> None:
            error = stream.error
            stream.error = None
            if error:
                raise error
            self.succeed(request)

        if stream.pending == 0:
            report()
        else:
            self.attempt_in_turn(request, report)

    def joined(self, comm: Comm | None) -> Joined:
        if comm is None:
            return Joined(handle=0, rank=0, size=0)
        return Joined(handle=self.comms.add(comm), rank=comm.rank, size=comm.size)

    def op_connect(self, request: ConnectRequest) -> None:
        def connect() -> None:
            comm = self.library.connect(request["key"], request["rank"], request["size"])
            self.succeed(request, self.joined(comm))

        if self.library.connects_in_turn:
            self.attempt_in_turn(request, connect)
        else:
            threading.Thread(target=self.attempt, args=(request, connect), daemon=True).start()

    def op_split(self, request: SplitRequest) -> None:
        parent = self.comms.find(request["comm"])

        def split() -> None:
            child = self.library.split(parent, request["color"], request["order"])
            self.succeed(request, self.joined(child))

        self.attempt_in_turn(request, split)

    def op_destroy(self, request: DestroyRequest) -> None:
        comm = self.comms.find(request["comm"])

        def destroy() -> None:
            self.library.release(comm)
            self.comms.remove(request["comm"])
            self.succeed(request)

        self.attempt_in_turn(request, destroy)

    def op_abort(self, request: AbortRequest) -> None:
        """These libraries cannot end a call, so the communicator goes once the calls before this have."""
        comm = self.comms.remove(request["comm"])

        def release() -> None:
            try:
                self.library.release(comm)
            except Exception as error:
                print_traceback(error)  # the reply has gone

        self.operations.put(release)
        self.succeed(request)

    def op_enqueue(self, request: EnqueueRequest) -> None:
        messages = request["calls"]
        streams = [self.streams.find(message["stream"]) for message in messages]
        copies = [self.copy_of(message) for message in messages if message["kind"] == "copy"]
        calls = [self.call_of(message) for message in messages if message["kind"] != "copy"]
        copies += pair_up([call for call in calls if is_with_self(call)])
        for_library = [call for call in calls if not is_with_self(call)]

        def run() -> None:
            try:
                for copy in copies:
                    self.library.memory.copy(copy.target, copy.source)
                self.library.run_group(for_library)
            except Exception as error:
                for stream in streams:
                    stream.error = stream.error or error
            self.count_pending(streams, -1)

        self.count_pending(streams, 1)
        self.operations.put(run)
        self.succeed(request)

    def copy_of(self, message: CallMessage) -> Copy:
        return Copy(source=self.view_or_none(message["send"]), target=self.view_or_none(message["recv"]))

    def call_of(self, message: CallMessage) -> Call:
        return Call(
            kind=message["kind"],
            comm=self.comms.find(message["comm"]),
            send=self.view_or_none(message["send"]),
            recv=self.view_or_none(message["recv"]),
            count=message["count"],
            dtype=message["dtype"],
            op=message["op"],
            root=message["root"],
            peer=message["peer"],
        )

    def count_pending(self, streams: list[Stream], change: int) -> None:
        with self.counting:
            for stream in streams:
                stream.pending += change


def is_with_self(call: Call) -> bool:
    return call.kind in TRANSFERS and call.peer == call.comm.rank


def pair_up(transfers: list[Call]) -> list[Copy]:
    """Turn a group's transfers with oneself into copies. On each communicator, the nth send meets the nth recv."""
    in_order = sorted(transfers, key=lambda call: call.comm.key)
    sends = [call for call in in_order if call.kind == "send"]
    receives = [call for call in in_order if call.kind == "recv"]
    copies = []
    for send, recv in itertools.zip_longest(sends, receives):
        if send is None or recv is None or (send.comm, send.dtype, send.count) != (recv.comm, recv.dtype, recv.count):
            raise Refusal("invalid", "a send to self needs a recv of the same dtype and count in its group")
        if send.count:
            copies.append(Copy(target=recv.recv, source=send.send))
    return copies


def failure_of(error: Exception) -> Failure:
    """Word an error for the rank. Unless it is a Refusal, its traceback goes to the rank's output."""
    if isinstance(error, Refusal):
        return {"kind": error.kind, "message": str(error)}
    print_traceback(error)
    return {"kind": kind_of(error), "message": f"{type(error).__name__}: {error}"}


def print_traceback(error: Exception) -> None:
    traceback.print_exception(type(error), error, error.__traceback__, file=sys.stderr)


def sweep_openmp_marker(interval: float) -> NoReturn:
    """Keep removing the file that an OpenMP runtime makes when it first runs. That does so only at a clean exit, which a helper never has."""
    while True:
        with contextlib.suppress(OSError):
            os.unlink(f"/dev/shm/__KMP_REGISTERED_LIB_{os.getpid()}_{os.getuid()}")
        time.sleep(interval)


def serve() -> NoReturn:
    """Handle requests until the rank has gone, and then end the process."""
    wire = Wire()
    server = Server(wire)
    while (request := wire.next_request()) is not None:
        server.handle(request)
    sys.stdout.flush()
    # A library's exit handlers can wait for ranks that are gone.
    os._exit(0)
