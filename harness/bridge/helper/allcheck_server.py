"""Carry out a rank's requests on a library, with NCCL's rule that a call returns on enqueue.

The main thread never waits for another rank. One worker runs every stream's
calls in the order of issue, which is the order that all ranks agree on.
"""

from __future__ import annotations

import itertools
import os
import queue
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from allcheck_torch import Torch
from allcheck_wire import Message, Refusal, Wire

T = TypeVar("T")


@dataclass
class Stream:
    # The first failure that a sync has yet to report.
    error: Exception | None = None
    pending: int = 0


class Server:
    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        self.library: Torch
        self.handles = itertools.count(1)
        self.buffers: dict[int, Any] = {}
        self.streams: dict[int, Stream] = {}
        self.comms: dict[int, Any] = {}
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
        if reply is not None:
            self.wire.send({"id": request["id"], **reply})

    def answer_in_turn(self, request: Message, produce: Callable[[], Message]) -> None:
        self.jobs.put(lambda: self.answer(request, produce))

    def describe(self, error: Exception) -> Message:
        if isinstance(error, Refusal):
            return {"error": str(error), "kind": error.kind}
        traceback.print_exception(type(error), error, error.__traceback__, file=sys.stderr)
        return {"error": f"{type(error).__name__}: {error}", "kind": Torch.kind_of(error)}

    def add(self, table: dict[int, T], value: T) -> int:
        handle = next(self.handles)
        table[handle] = value
        return handle

    def op_open(self, request: Message) -> Message:
        self.library = Torch(self.wire, request["timeout"])
        return {"library": self.library.describe()}

    def op_alloc(self, request: Message) -> Message:
        return {"handle": self.add(self.buffers, self.library.alloc(request["size"]))}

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
            target = self.library.host_view(self.window(request["buffer"]))
        except Refusal:
            self.wire.read_into(memoryview(bytearray(request["buffer"]["size"])))
            raise
        self.wire.read_into(target)
        return {}

    def op_read(self, request: Message) -> None:
        self.wire.send({"id": request["id"]}, self.library.host_view(self.window(request["buffer"])))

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
        find(self.comms, request["handle"], "communicator")
        self.answer_in_turn(request, lambda: self.op_abort(request))

    def op_abort(self, request: Message) -> Message:
        return release(self.comms, request["handle"], "communicator")

    def op_enqueue(self, request: Message) -> Message:
        calls = request["calls"]
        streams = [find(self.streams, call["stream"], "stream") for call in calls]
        for call in calls:
            if call["kind"] != "copy":
                call["comm"] = find(self.comms, call["comm"], "communicator")
            for side in ("send", "recv"):
                call[side] = self.library.typed(self.window(call[side]) if call[side]["size"] else None, call["dtype"])

        def run() -> None:
            try:
                self.library.run_group(calls)
            except Exception as error:
                for stream in streams:
                    stream.error = stream.error or error
            calls.clear()
            with counting:
                for stream in streams:
                    stream.pending -= 1

        with counting:
            for stream in streams:
                stream.pending += 1
        self.jobs.put(run)
        return {}


counting = threading.Lock()


def find(table: dict[int, T], handle: int, noun: str) -> T:
    if handle not in table:
        raise Refusal("invalid", f"the {noun} has been released, or never existed")
    return table[handle]


def release(table: dict[int, T], handle: int, noun: str) -> Message:
    find(table, handle, noun)
    del table[handle]
    return {}


def serve() -> None:
    wire = Wire()
    server = Server(wire)
    while (request := wire.next_request()) is not None:
        server.handle(request)
    sys.stdout.flush()
    # A library's exit handlers can wait for ranks that are gone.
    os._exit(0)
