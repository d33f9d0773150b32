"""Gloo, driven through torch.distributed. The library does all the arithmetic; this file only stages copies."""

from __future__ import annotations

import ctypes
import datetime
import gc
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from allcheck_wire import Message, Refusal, Wire

DTYPES = {
    **{name: name for name in ("int8", "uint8", "int32", "uint32", "int64", "uint64")},
    **{name: name for name in ("float16", "float32", "float64", "bfloat16", "float8_e5m2")},
    "float8_e4m3": "float8_e4m3fn",
}
OPS = {"sum": "SUM", "prod": "PRODUCT", "max": "MAX", "min": "MIN", "avg": "AVG"}
NO_COLOR = -1

# How torch turns down a dtype or an op. Any other error in a probe is a failure.
TURNED_DOWN = re.compile(r"Invalid scalar type|Cannot use ReduceOp|can't be cast to|not implemented for")

INSTALL = 'install PyTorch ("pip install torch"), or point the python setting at an interpreter that has it'


@dataclass
class Comm:
    group: Any
    key: str
    rank: int
    size: int
    splits: int = 0


def import_torch() -> Any:
    # The collector would walk torch's objects over and over as they are made.
    gc.disable()
    try:
        import torch.distributed
    except (ImportError, OSError) as error:
        raise Refusal("unavailable", f"{sys.executable} cannot import torch ({error}): {INSTALL}") from error
    finally:
        gc.freeze()
        gc.enable()
    if not (torch.distributed.is_available() and torch.distributed.is_gloo_available()):
        raise Refusal("unavailable", f"torch {torch.__version__} was built without Gloo: {INSTALL}")
    return torch


def store_class(dist: Any, wire: Wire) -> Any:
    """Let torch meet through the job's own store, so that it needs no port."""

    class Store(dist.Store):  # type: ignore[misc]
        def set(self, key: str, value: bytes) -> None:
            wire.store_set(key, bytes(value))

        def get(self, key: str) -> bytes:
            return wire.store_get(key)

        def clone(self) -> Store:
            return self

        def wait(self, keys: list[str], _timeout: object = None) -> None:
            for key in keys:
                wire.store_get(key)

    return Store


class Torch:
    def __init__(self, wire: Wire, timeout: float) -> None:
        self.torch = import_torch()
        self.dist = self.torch.distributed
        self.timeout = datetime.timedelta(seconds=timeout)
        self.store = store_class(self.dist, wire)()
        self.dtypes = {name: getattr(self.torch, theirs) for name, theirs in DTYPES.items() if hasattr(self.torch, theirs)}

    @staticmethod
    def kind_of(error: Exception) -> str:
        for kind, pattern in (
            ("remote", r"Connection (closed|reset) by peer|Broken pipe"),
            ("timeout", r"Timed out|Wait timeout"),
            ("memory", r"can't allocate memory"),
        ):
            if re.search(pattern, str(error)):
                return kind
        return ""

    def describe(self) -> Message:
        """Learn what the library takes by trying it on a group of one."""
        alone = Comm(self.dist.ProcessGroupGloo(self.dist.HashStore(), 0, 1, self.timeout), "", 0, 1)

        def takes(dtype: str, op: str) -> bool:
            data = self.typed(self.torch.zeros(8, dtype=self.torch.uint8), dtype)
            try:
                self.run_group([{"kind": "all-reduce", "comm": alone, "send": data, "recv": data, "op": op}])
            except (RuntimeError, ValueError) as error:
                if not TURNED_DOWN.search(str(error)):
                    raise
                return False
            return True

        reductions = {dtype: [op for op in OPS if takes(dtype, op)] for dtype in self.dtypes}
        return {
            "name": f"Gloo in torch {self.torch.__version__}",
            "reductions": {dtype: ops for dtype, ops in reductions.items() if ops},
            "split": bool(getattr(alone.group, "supports_splitting", False)),
            "emulated": ["a send to self", "out-of-place calls, by a copy"],
        }

    def alloc(self, size: int) -> Any:
        return self.torch.empty(size, dtype=self.torch.uint8)

    def host_view(self, window: Any) -> memoryview:
        if not len(window):
            return memoryview(bytearray())
        return memoryview((ctypes.c_char * len(window)).from_address(window.data_ptr())).cast("B")

    def typed(self, window: Any, dtype: str) -> Any:
        if window is None:
            return self.torch.empty(0, dtype=self.dtypes[dtype])
        if window.storage_offset() % self.dtypes[dtype].itemsize:
            raise Refusal("invalid", f"a buffer at offset {window.storage_offset()} is not aligned for {dtype}")
        return window.view(self.dtypes[dtype])

    def connect(self, key: str, rank: int, size: int) -> Comm:
        group = self.dist.ProcessGroupGloo(self.dist.PrefixStore(key, self.store), rank, size, self.timeout)
        return Comm(group, key, rank, size)

    def split(self, parent: Comm, color: int, order: int) -> Comm | None:
        wishes = self.torch.empty(2 * parent.size, dtype=self.torch.int64)
        parent.group._allgather_base(wishes, self.torch.tensor([color, order])).wait()
        parent.splits += 1
        if color == NO_COLOR:
            return None
        colors, orders = wishes[0::2].tolist(), wishes[1::2].tolist()
        ranks = sorted((rank for rank in range(parent.size) if colors[rank] == color), key=lambda rank: orders[rank])
        key = f"{parent.key}/{parent.splits}/{color}"
        group = parent.group.split(self.dist.PrefixStore(key, self.store), ranks, parent.group.options)
        return Comm(group, key, group.rank(), group.size())

    def run_group(self, calls: list[Message]) -> None:
        """Start every call before waiting for any, so that sends and receives cannot block each other."""
        to_self = [call for call in calls if call["kind"] in ("send", "recv") and call["peer"] == call["comm"].rank]
        copy_to_self(to_self)
        started = [self.start(call) for call in calls if not any(call is other for other in to_self)]
        for work in started:
            if work is not None:
                work.wait()

    def options(self, name: str, call: Message) -> Any:
        options = getattr(self.dist.distributed_c10d, name + "Options")()
        if hasattr(options, "rootRank"):
            options.rootRank = call["root"]
        if hasattr(options, "reduceOp"):
            options.reduceOp = getattr(self.dist.ReduceOp, OPS[call["op"]])
        return options

    def start(self, call: Message) -> Any:
        send, recv = call["send"], call["recv"]
        if call["kind"] == "copy":
            staged(recv, send)
            return None
        comm: Comm = call["comm"]
        group, is_root = comm.group, comm.rank == call.get("root")

        def blocks(whole: Any) -> list[list[Any]]:
            return [list(whole.chunk(comm.size))] if is_root else []

        starters: dict[str, Callable[[], Any]] = {
            "all-reduce": lambda: group.allreduce([staged(recv, send)], self.options("Allreduce", call)),
            # Gloo overwrites the input on every rank.
            "reduce": lambda: group.reduce([staged(recv, send) if is_root else send.clone()], self.options("Reduce", call)),
            "broadcast": lambda: group.broadcast([staged(recv, send) if is_root else recv], self.options("Broadcast", call)),
            "all-gather": lambda: group._allgather_base(recv, send),
            "reduce-scatter": lambda: group._reduce_scatter_base(recv, send, self.options("ReduceScatter", call)),
            "all-to-all": lambda: group.alltoall_base(recv, send, [], [], self.options("AllToAll", call)),
            "gather": lambda: group.gather(blocks(recv), [send], self.options("Gather", call)),
            "scatter": lambda: group.scatter([recv], blocks(send), self.options("Scatter", call)),
            "send": lambda: group.send([send], call["peer"], 0),
            "recv": lambda: group.recv([recv], call["peer"], 0),
            "barrier": lambda: group.barrier(self.options("Barrier", call)),
        }
        return starters[call["kind"]]()


def staged(target: Any, source: Any) -> Any:
    if target.data_ptr() != source.data_ptr():
        target.copy_(source)
    return target


def copy_to_self(calls: list[Message]) -> None:
    receives = [call for call in calls if call["kind"] == "recv"]
    for send in (call for call in calls if call["kind"] == "send"):
        index = next((i for i, recv in enumerate(receives) if recv["comm"] is send["comm"]), None)
        if index is None or (receives[index]["dtype"], len(receives[index]["recv"])) != (send["dtype"], len(send["send"])):
            raise Refusal("invalid", "a send to self needs a recv of the same dtype and count in its group")
        staged(receives.pop(index)["recv"], send["send"])
    if receives:
        raise Refusal("invalid", "a recv from self needs a send in its group")
