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
from typing import Any

from allcheck_library import ITEM_SIZES, TRANSFERS, Comm, Library, install, load
from allcheck_torch import TorchMemory
from allcheck_wire import Message, Refusal, Wire

POLL_SECONDS = 1e-4


class Nixl(Library):
    def __init__(self, wire: Wire, seat: Message) -> None:
        self.wire, self.timeout = wire, seat["timeout"]
        kind = seat["settings"].get("torch.device") or "cpu"
        if kind == "cpu":
            # NIXL would import torch only to ask its CUDA version, and crashes on the protobuf of conda-forge's build.
            sys.modules["torch"] = None  # type: ignore[assignment]
        nixl = load("nixl._api", install("nixl"))
        self.version = load("importlib.metadata", "").version("nixl")
        self.place: Message = {"device": "CPU", "ordinal": -1}
        # NIXL allocates nothing itself, so GPU memory is torch's.
        if kind != "cpu":
            self.memory = memory = TorchMemory(kind, seat)
            self.place = memory.place
        self.agent = nixl.nixl_agent(f"allcheck-{uuid.uuid4()}", nixl.nixl_agent_config(backends=["UCX"]))
        if "UCX" not in self.agent.backends:
            raise Refusal("unavailable", f"NIXL {self.version} could not start UCX (its plug-ins: {self.agent.get_plugin_list()})")

    def describe(self) -> Message:
        return {
            "name": f"NIXL {self.version} over UCX",
            "transport": "nixl",
            "kinds": TRANSFERS,
            # It moves bytes.
            "dtypes": {dtype: [] for dtype in ITEM_SIZES},
            "host_memory": "DRAM_SEG" in self.agent.get_backend_mem_types("UCX"),
            "emulated": ["matching a send with its recv, through the job's store"],
            **self.place,
        }

    def connect(self, key: str, rank: int, size: int) -> Comm:
        self.wire.store_set(f"{key}/joined/{rank}", b"")
        for other in range(size):
            self.wire.store_get(f"{key}/joined/{other}")
        return Comm(Counter(), key, rank, size)

    def run_group(self, calls: list[Message]) -> None:
        """Offer every send before taking any receive, so that they cannot block each other."""
        with ExitStack() as registered:
            offers = [self.offer(call, registered) for call in calls if call["kind"] == "send"]
            for call in calls:
                if call["kind"] == "recv":
                    self.take(call)
            for key in offers:
                if refusal := self.wire.store_get(key + "/taken"):
                    raise Refusal("remote", refusal.decode())

    def key_of(self, call: Message) -> str:
        comm: Comm = call["comm"]
        pair = (comm.rank, call["peer"]) if call["kind"] == "send" else (call["peer"], comm.rank)
        comm.group[pair] += 1
        return f"{comm.key}/{pair[0]}/{pair[1]}/{comm.group[pair]}"

    @contextmanager
    def register(self, window: Any) -> Iterator[tuple[str, tuple[int, int, int]]]:
        """Give the type of memory, and the region as NIXL describes one: address, length, device."""
        if isinstance(window, memoryview):
            kind, region = "DRAM", (ctypes.addressof(ctypes.c_char.from_buffer(window)), len(window), 0)
        else:
            kind, region = "DRAM" if window.device.type == "cpu" else "VRAM", (window.data_ptr(), len(window), window.device.index or 0)
        descriptors = self.agent.register_memory([(*region, "")], kind)
        try:
            yield kind, region
        finally:
            self.agent.deregister_memory(descriptors)

    def offer(self, call: Message, registered: ExitStack) -> str:
        key, offer = self.key_of(call), {"region": (0, 0, 0)}
        metadata = b""
        if call["send"] is not None:
            offer = dict(zip(("kind", "region"), registered.enter_context(self.register(call["send"]))))  # type: ignore[arg-type]
            metadata = self.agent.get_agent_metadata()
        self.wire.store_set(key, json.dumps(offer).encode() + b"\n" + metadata)
        return key

    def take(self, call: Message) -> None:
        key = self.key_of(call)
        header, _, metadata = self.wire.store_get(key).partition(b"\n")
        offer, wanted = json.loads(header), 0 if call["recv"] is None else len(call["recv"])
        try:
            if offer["region"][1] != wanted:
                raise Refusal("invalid", f"rank {call['peer']} sends {offer['region'][1]} bytes, and this recv takes {wanted}")
            if wanted:
                self.read(call["recv"], offer, metadata)
        except Exception as error:
            self.wire.store_set(key + "/taken", f"the receiver failed: {error}".encode())
            raise
        self.wire.store_set(key + "/taken", b"")

    def read(self, window: Any, offer: Message, metadata: bytes) -> None:
        with ExitStack() as cleanup:
            kind, region = cleanup.enter_context(self.register(window))
            sender = self.agent.add_remote_agent(metadata)
            # Its next registration may reuse an address, which NIXL refuses while it has the old one.
            cleanup.callback(self.agent.remove_remote_agent, sender)
            local, remote = self.agent.get_xfer_descs([region], kind), self.agent.get_xfer_descs([tuple(offer["region"])], offer["kind"])
            transfer = self.agent.initialize_xfer("READ", local, remote, sender)
            cleanup.callback(self.agent.release_xfer_handle, transfer)
            state, deadline = self.agent.transfer(transfer), time.monotonic() + self.timeout
            while state == "PROC" and time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)
                state = self.agent.check_xfer_state(transfer)
            if state != "DONE":
                raise Refusal("timeout" if state == "PROC" else "remote", f"NIXL's read ended in state {state}")
