"""NIXL, which has transfers and no collectives.

A send registers its memory and offers it, with the agent's metadata, in the job's store.
The receiver reads it through NIXL and says so, and both then deregister.
"""

from __future__ import annotations

import ctypes
import json
import sys
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypedDict

from allcheck_library import ITEM_SIZES, TRANSFERS, Call, Comm, Library, View, install, load
from allcheck_messages import Description, OpenRequest
from allcheck_torch import TorchMemory
from allcheck_wire import Refusal, Wire


class Region(TypedDict):
    """Registered memory. A send offers one as a line of JSON, which the agent's metadata follows."""

    # NIXL's type of memory: DRAM or VRAM.
    kind: str
    address: int
    size: int
    device: int


NOTHING = Region(kind="DRAM", address=0, size=0, device=0)


def region_of(view: View) -> Region:
    if isinstance(view, memoryview):
        return Region(kind="DRAM", address=ctypes.addressof(ctypes.c_char.from_buffer(view)), size=len(view), device=0)
    kind = "DRAM" if view.device.type == "cpu" else "VRAM"
    return Region(kind=kind, address=view.data_ptr(), size=len(view), device=view.device.index or 0)


class Nixl(Library):
    """The group of a Comm counts its transfers, by sender and receiver."""

    def __init__(self, wire: Wire, request: OpenRequest) -> None:
        self.wire = wire
        self.timeout = request["timeout"]
        self.poll = request["transfer_poll"]
        kind = request["torch_device"] or "cpu"
        if kind == "cpu":
            # NIXL would import torch only to ask its CUDA version, and crashes on the protobuf of conda-forge's build.
            sys.modules["torch"] = None  # type: ignore[assignment]
        nixl = load("nixl._api", install("nixl"))
        self.version = load("importlib.metadata", "").version("nixl")
        # NIXL allocates nothing itself, so GPU memory is torch's.
        if kind != "cpu":
            self.memory = TorchMemory(kind, request)
        self.agent = nixl.nixl_agent(f"allcheck-{uuid.uuid4()}", nixl.nixl_agent_config(backends=["UCX"]))
        if "UCX" not in self.agent.backends:
            raise Refusal("unavailable", f"NIXL {self.version} could not start UCX (its plug-ins: {self.agent.get_plugin_list()})")

    def describe(self) -> Description:
        return {
            "name": f"NIXL {self.version} over UCX",
            "transport": "nixl",
            "device": self.memory.place.device,
            "ordinal": self.memory.place.ordinal,
            "kinds": list(TRANSFERS),
            # It moves bytes.
            "dtypes": {dtype: [] for dtype in ITEM_SIZES},
            "split": False,
            "host_memory": "DRAM_SEG" in self.agent.get_backend_mem_types("UCX"),
            "emulated": ["matching a send with its recv, through the job's store"],
            "notes": [],
        }

    def connect(self, key: str, rank: int, size: int) -> Comm:
        self.wire.store_set(f"{key}/joined/{rank}", b"")
        for other in range(size):
            self.wire.store_get(f"{key}/joined/{other}")
        return Comm(Counter(), key, rank, size)

    def run_group(self, calls: list[Call]) -> None:
        """Offer every send before taking any receive, so that they cannot block each other."""
        with ExitStack() as registered:
            offers = [self.offer(call, registered) for call in calls if call.kind == "send"]
            for call in calls:
                if call.kind == "recv":
                    self.take(call)
            for key in offers:
                if complaint := self.wire.store_get(key + "/taken"):
                    raise Refusal("remote", complaint.decode())

    def next_key(self, call: Call) -> str:
        """Count a transfer, and return the key under which its two ends meet."""
        sender, receiver = call.ends()
        counts = call.comm.group
        counts[sender, receiver] += 1
        return f"{call.comm.key}/{sender}/{receiver}/{counts[sender, receiver]}"

    @contextmanager
    def register(self, view: View) -> Iterator[Region]:
        region = region_of(view)
        descriptors = self.agent.register_memory([(region["address"], region["size"], region["device"], "")], region["kind"])
        try:
            yield region
        finally:
            self.agent.deregister_memory(descriptors)

    def offer(self, call: Call, registered: ExitStack) -> str:
        """Publish a send, whose memory stays registered until the stack is closed. Return its key."""
        key = self.next_key(call)
        region = NOTHING
        metadata = b""
        if call.send is not None:
            region = registered.enter_context(self.register(call.send))
            metadata = self.agent.get_agent_metadata()
        self.wire.store_set(key, json.dumps(region).encode() + b"\n" + metadata)
        return key

    def take(self, call: Call) -> None:
        """Complete a recv, and tell its sender how that went."""
        key = self.next_key(call)
        line, _, metadata = self.wire.store_get(key).partition(b"\n")
        offered: Region = json.loads(line)
        wanted = 0 if call.recv is None else len(call.recv)
        try:
            if offered["size"] != wanted:
                raise Refusal("invalid", f"rank {call.peer} sends {offered['size']} bytes, and this recv takes {wanted}")
            if wanted:
                self.read(call.recv, offered, metadata)
        except Exception as error:
            self.wire.store_set(key + "/taken", f"the receiver failed: {error}".encode())
            raise
        self.wire.store_set(key + "/taken", b"")

    def read(self, view: View, offered: Region, metadata: bytes) -> None:
        with ExitStack() as cleanup:
            own = cleanup.enter_context(self.register(view))
            sender = self.agent.add_remote_agent(metadata)
            # Its next registration may reuse an address, which NIXL refuses while it has the old one.
            cleanup.callback(self.agent.remove_remote_agent, sender)
            transfer = self.agent.initialize_xfer("READ", self.descriptors_of(own), self.descriptors_of(offered), sender)
            cleanup.callback(self.agent.release_xfer_handle, transfer)
            self.complete(transfer)

    def descriptors_of(self, region: Region) -> Any:
        return self.agent.get_xfer_descs([(region["address"], region["size"], region["device"])], region["kind"])

    def complete(self, transfer: Any) -> None:
        state = self.agent.transfer(transfer)
        deadline = time.monotonic() + self.timeout
        while state == "PROC" and time.monotonic() < deadline:
            time.sleep(self.poll)
            state = self.agent.check_xfer_state(transfer)
        if state == "PROC":
            raise Refusal("timeout", f"NIXL's read had not ended after {self.timeout:g}s")
        if state != "DONE":
            raise Refusal("remote", f"NIXL's read ended in state {state}")
