"""What the libraries have in common: the shape of one, and how its capabilities are learnt."""

from __future__ import annotations

import gc
import importlib
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from allcheck_wire import Message, Refusal

ITEM_SIZES = {
    **dict.fromkeys(("int8", "uint8", "float8_e4m3", "float8_e5m2"), 1),
    **dict.fromkeys(("float16", "bfloat16"), 2),
    **dict.fromkeys(("int32", "uint32", "float32"), 4),
    **dict.fromkeys(("int64", "uint64", "float64"), 8),
}
OPS = {"sum": "SUM", "prod": "PRODUCT", "max": "MAX", "min": "MIN", "avg": "AVG"}
# The barrier is tried first, and once: Gloo's waits for earlier calls, and may raise the error of one that was turned down.
COLLECTIVES = ("barrier", "all-reduce", "reduce", "broadcast", "all-gather", "reduce-scatter", "all-to-all", "gather", "scatter")
TRANSFERS = ("send", "recv")


@dataclass
class Comm:
    """One rank's side of a communicator. Its key is the prefix of what it puts in the store."""

    group: Any
    key: str
    rank: int
    size: int
    owner: Any = None
    splits: int = 0


class Memory:
    """Host memory. A window is a slice of what alloc returns."""

    def alloc(self, size: int, on_host: bool) -> Any:
        return memoryview(bytearray(size))

    def read(self, window: Any) -> memoryview:
        return memoryview(window)

    def write(self, window: Any, read_into: Callable[[memoryview], None]) -> None:
        read_into(window)

    def copy(self, target: Any, source: Any) -> None:
        target[:] = source


class Library(ABC):
    memory = Memory()
    # How the library turns down a call, a dtype or an op. Any other error in a probe is a failure.
    turned_down: re.Pattern[str]

    @abstractmethod
    def describe(self) -> Message: ...

    @abstractmethod
    def connect(self, key: str, rank: int, size: int) -> Comm: ...

    @abstractmethod
    def run_group(self, calls: list[Message]) -> None:
        """Complete calls whose send and recv are windows, or None. There are no copies among them, and no sends to self."""

    def split(self, parent: Comm, color: int, order: int) -> Comm | None:
        raise NotImplementedError

    def release(self, comm: Comm) -> None:
        comm.group = None

    def probe(self, alone: Comm, dtypes: list[str]) -> Message:
        """Learn what the library takes by trying it on a group of one."""

        def takes(kind: str, dtype: str = "float32", op: str = "sum") -> bool:
            send, recv = self.memory.alloc(8, False), self.memory.alloc(8, False)
            self.memory.write(send, lambda view: view.__setitem__(slice(None), bytes(8)))
            try:
                self.run_group([{"kind": kind, "comm": alone, "send": send, "recv": recv, "dtype": dtype, "op": op, "root": 0}])
            except Exception as error:
                if not self.turned_down.search(str(error)):
                    raise
                return False
            return True

        kinds = [kind for kind in COLLECTIVES if takes(kind)]
        moved = [dtype for dtype in dtypes if all(takes(kind, dtype) for kind in kinds if kind != "barrier")]
        return {"kinds": kinds, "dtypes": {dtype: [op for op in OPS if "all-reduce" in kinds and takes("all-reduce", dtype, op)] for dtype in moved}}


def load(module: str, advice: str) -> Any:
    # The collector would walk a framework's objects over and over as they are made.
    gc.disable()
    try:
        return importlib.import_module(module)
    except (ImportError, OSError) as error:
        raise Refusal("unavailable", f"{sys.executable} cannot import {module} ({error}): {advice}") from error
    finally:
        gc.freeze()
        gc.enable()


def install(package: str) -> str:
    return f'install it ("pip install {package}"), or point the python setting at an interpreter that has it'


def pick_ordinal(kind: str, count: int, seat: Message) -> int:
    if seat["local_size"] > count:
        raise Refusal("unavailable", f"{seat['local_size']} ranks need a {kind} device each, and there are {count}")
    return int(seat["local_rank"])
