"""Carry out a rank's requests on a library, with NCCL's rule that a call returns on enqueue.

The main thread never waits for another rank. One worker runs every stream's
calls in the order of issue, which is the order that all ranks agree on.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import queue
import re
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from allcheck_library import TRANSFERS, Comm, Library
from allcheck_nixl import Nixl
from allcheck_paddle import Paddle
from allcheck_torch import Torch
from allcheck_wire import Message, Refusal, Wire

T = TypeVar("T")

LIBRARIES: dict[str, Callable[[Wire, Message], Library]] = {"torch": Torch, "paddle": Paddle, "nixl": Nixl}


@dataclass
class Stream:
    # The first failure that a sync has yet to report.
    error: Exception | None = None
    pending: int = 0


class Server:
    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        self.library: Library
        self.handles = itertools.count(1)
        self.buffers: dict[int, Any] = {}
        self.streams: dict[int, Stream] = {}
        self.comms: dict[int, Comm] = {}
        self.counting = threading.Lock()
        self.jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        threading.Thread(target=self.work, daemon=True).start()

    def work(self) -> None:
        while True:
            self.jobs.get()()

    def handle(self, request: Message) -> None:
        self.answer(request, lambda: getattr(self, "op_" + request["op"])(request))

    def answer(self, request: Message, produce: Callable[[], Message | None]) -> None:
        """Reply with what produce returns or raises. None means that it has arranged the reply itself."""
        try:
            reply = produce()
        except Exception as error:
            reply = self.describe(error)
        if reply is not None and request:
            self.wire.send({"id": request["id"], **reply})

    def answer_in_turn(self, request: Message, produce: Callable[[], Message]) -> None:
        self.jobs.put(lambda: self.answer(request, produce))

    def describe(self, error: Exception) -> Message:
        if isinstance(error, Refusal):
            return {"error": str(error), "kind": error.kind}
        traceback.print_exception(type(error), error, error.__traceback__, file=sys.stderr)
        return {"error": f"{type(error).__name__}: {error}", "kind": kind_of(error)}

    def add(self, table: dict[int, T], value: T) -> int:
        handle = next(self.handles)
        table[handle] = value
        return handle

    def op_open(self, request: Message) -> Message:
        self.library = LIBRARIES[request["library"]](self.wire, request)
        return {"library": self.library.describe()}

    def op_alloc(self, request: Message) -> Message:
        return {"handle": self.add(self.buffers, self.library.memory.alloc(request["size"], request["on_host"]))}

    def op_free(self, request: Message) -> Message:
        return release(self.buffers, request["handle"], "buffer")

    def window(self, buffer: Message) -> Any:
        memory = find(self.buffers, buffer["handle"], "buffer")
        start, end = buffer["offset"], buffer["offset"] + buffer["size"]
        if not 0 <= start <= end <= len(memory):
            raise Refusal("invalid", f"bytes {start} to {end} overrun a buffer of {len(memory)}")
        return memory[start:end]

    def op_write(self, request: Message) -> Message:
        try:
            target = self.window(request["buffer"])
        except Refusal:
            self.wire.read_into(memoryview(bytearray(request["buffer"]["size"])))
            raise
        self.library.memory.write(target, self.wire.read_into)
        return {}

    def op_read(self, request: Message) -> None:
        self.wire.send({"id": request["id"]}, self.library.memory.read(self.window(request["buffer"])))

    def op_new_stream(self, _: Message) -> Message:
        return {"handle": self.add(self.streams, Stream())}

    def op_destroy_stream(self, request: Message) -> Message:
        return release(self.streams, request["handle"], "stream")

    def op_sync(self, request: Message) -> Message | None:
        stream = find(self.streams, request["handle"], "stream")

        def report() -> Message:
            error, stream.error = stream.error, None
            if error:
                raise error
            return {}

        if stream.pending == 0:
            return report()
        self.answer_in_turn(request, report)
        return None

    def op_connect(self, request: Message) -> None:
        def connect() -> Message:
            return {"handle": self.add(self.comms, self.library.connect(request["key"], request["rank"], request["size"]))}

        threading.Thread(target=self.answer, args=(request, connect), daemon=True).start()

    def op_split(self, request: Message) -> None:
        parent = find(self.comms, request["handle"], "communicator")

        def split() -> Message:
            child = self.library.split(parent, request["color"], request["order"])
            if child is None:
                return {}
            return {"handle": self.add(self.comms, child), "rank": child.rank, "size": child.size}

        self.answer_in_turn(request, split)

    def op_destroy(self, request: Message) -> None:
        comm = find(self.comms, request["handle"], "communicator")

        def destroy() -> Message:
            self.library.release(comm)
            return release(self.comms, request["handle"], "communicator")

        self.answer_in_turn(request, destroy)

    def op_abort(self, request: Message) -> Message:
        """These libraries cannot end a call, so the communicator goes once the calls before this have."""
        comm = find(self.comms, request["handle"], "communicator")
        self.jobs.put(lambda: self.answer({}, lambda: self.library.release(comm)))
        return release(self.comms, request["handle"], "communicator")

    def op_enqueue(self, request: Message) -> Message:
        calls = request["calls"]
        streams = [find(self.streams, call["stream"], "stream") for call in calls]
        for call in calls:
            if call["kind"] != "copy":
                call["comm"] = find(self.comms, call["comm"], "communicator")
            for side in ("send", "recv"):
                call[side] = self.window(call[side]) if call[side]["size"] else None
        copies, for_library = separate_copies(calls)

        def run() -> None:
            try:
                for target, source in copies:
                    self.library.memory.copy(target, source)
                self.library.run_group(for_library)
            except Exception as error:
                for stream in streams:
                    stream.error = stream.error or error
            self.count(streams, -1)

        self.count(streams, 1)
        self.jobs.put(run)
        return {}

    def count(self, streams: list[Stream], change: int) -> None:
        with self.counting:
            for stream in streams:
                stream.pending += change


def separate_copies(calls: list[Message]) -> tuple[list[tuple[Any, Any]], list[Message]]:
    """Return the copies and the sends to self as (target, source), and then the calls that are left."""
    local = [call for call in calls if call["kind"] in TRANSFERS and call["peer"] == call["comm"].rank]
    copies = [(call["recv"], call["send"]) for call in calls if call["kind"] == "copy"]
    sends, receives = (sorted((call for call in local if call["kind"] == kind), key=lambda call: call["comm"].key) for kind in TRANSFERS)
    for send, recv in itertools.zip_longest(sends, receives):
        if not send or not recv or any(send[field] != recv[field] for field in ("comm", "dtype", "count")):
            raise Refusal("invalid", "a send to self needs a recv of the same dtype and count in its group")
        if send["count"]:
            copies.append((recv["recv"], send["send"]))
    return copies, [call for call in calls if call["kind"] != "copy" and not any(call is other for other in local)]


def kind_of(error: Exception) -> str:
    for kind, pattern in (
        ("remote", r"Connection (closed|reset) by peer|Broken pipe|REMOTE_DISCONNECT"),
        ("timeout", r"Timed out|Wait timeout"),
        ("memory", r"^MemoryError|can't allocate memory|out of memory"),
    ):
        if re.search(pattern, f"{type(error).__name__}: {error}"):
            return kind
    return ""


def find(table: dict[int, T], handle: int, noun: str) -> T:
    if handle not in table:
        raise Refusal("invalid", f"the {noun} has been released, or never existed")
    return table[handle]


def release(table: dict[int, T], handle: int, noun: str) -> Message:
    find(table, handle, noun)
    del table[handle]
    return {}


def sweep_openmp_marker() -> None:
    """An OpenMP runtime makes this file whenever it first runs, and removes it only at a clean exit, which a helper never has."""
    while True:
        with contextlib.suppress(OSError):
            os.unlink(f"/dev/shm/__KMP_REGISTERED_LIB_{os.getpid()}_{os.getuid()}")
        time.sleep(0.02)


def serve() -> None:
    threading.Thread(target=sweep_openmp_marker, daemon=True).start()
    wire = Wire()
    server = Server(wire)
    while (request := wire.next_request()) is not None:
        server.handle(request)
    sys.stdout.flush()
    # A library's exit handlers can wait for ranks that are gone.
    os._exit(0)
