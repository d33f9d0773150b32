"""What the libraries have in common: the shape of one, and how its capabilities are learnt."""

from __future__ import annotations

import contextlib
import gc
import importlib
import socket
import sys
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from allcheck_messages import Description, OpenRequest
from allcheck_wire import Refusal
from allcheck_words import kind_of

ITEM_SIZES = {
    **dict.fromkeys(("int8", "uint8", "float8_e4m3", "float8_e5m2"), 1),
    **dict.fromkeys(("float16", "bfloat16"), 2),
    **dict.fromkeys(("int32", "uint32", "float32"), 4),
    **dict.fromkeys(("int64", "uint64", "float64"), 8),
}
# Each op's name in the ReduceOp of torch and of Paddle.
OPS = {"sum": "SUM", "prod": "PRODUCT", "max": "MAX", "min": "MIN", "avg": "AVG"}
# The barrier is tried first, and once: Gloo's waits for earlier calls, and may raise the error of one that was turned down.
COLLECTIVES = ("barrier", "all-reduce", "reduce", "broadcast", "all-gather", "reduce-scatter", "all-to-all", "gather", "scatter")
TRANSFERS = ("send", "recv")
NO_COLOR = -1

# A slice of what Memory.alloc returns: a memoryview, or a tensor of bytes.
View = Any


@dataclass(eq=False)
class Comm:
    """One rank's side of a communicator."""

    # The library's own object, or whatever else it keeps for the communicator.
    group: Any
    # The prefix of what it puts in the store.
    key: str
    rank: int
    size: int
    # The object that must be destroyed to release the group, if there is one.
    owner: Any = None
    splits: int = 0


@dataclass(eq=False)
class Call:
    """A collective or a transfer. A side that holds no bytes on this rank is None."""

    kind: str
    comm: Comm
    send: View | None
    recv: View | None
    count: int
    dtype: str
    op: str
    root: int = 0
    peer: int = 0

    def ends(self) -> tuple[int, int]:
        """Return the sender and the receiver of a transfer."""
        if self.kind == "send":
            return self.comm.rank, self.peer
        return self.peer, self.comm.rank


class Place(NamedTuple):
    """The name of a device, and its ordinal: -1 for the host."""

    device: str
    ordinal: int


HOST = Place("CPU", -1)


class Memory:
    """Host memory. A library that has memory of its own overrides all of this."""

    place = HOST

    def alloc(self, size: int, on_host: bool) -> View:
        return memoryview(bytearray(size))

    def read(self, view: View) -> memoryview:
        """Return the view's bytes, on the host."""
        return memoryview(view)

    def write(self, view: View, read_into: Callable[[memoryview], None]) -> None:
        """Set the view's bytes to those with which read_into fills host memory of the same size."""
        read_into(view)

    def copy(self, target: View, source: View) -> None:
        target[:] = source


class Library(ABC):
    """A library, opened for one rank. Its constructor takes the Wire and the OpenRequest, and raises a Refusal if it cannot be used."""

    memory = Memory()
    # True if connect makes a call, and so must wait for those before it.
    connects_in_turn = False

    @abstractmethod
    def describe(self) -> Description:
        """Say what the library is and takes. It is called once, and involves no other rank."""

    @abstractmethod
    def connect(self, key: str, rank: int, size: int) -> Comm:
        """Make a communicator with the other ranks that have the key. It may run beside any other method, unless it connects_in_turn."""

    @abstractmethod
    def run_group(self, calls: list[Call]) -> None:
        """Complete the calls, of which none may block another. There are no sends to self among them."""

    def split(self, parent: Comm, color: int, order: int) -> Comm | None:
        """Return None for a rank with no color. It is called only if the description has split."""
        raise NotImplementedError

    def release(self, comm: Comm) -> None:
        """Free a communicator whose calls have all ended."""
        comm.group = None


class Probe:
    """Learns what a library takes by trying it on a group of one. An error that is not turned_down is a failure, and ends the probe."""

    def __init__(self, library: Library, alone: Comm, turned_down: Callable[[Exception], bool]) -> None:
        self.library = library
        self.alone = alone
        self.turned_down = turned_down

    def collectives(self) -> list[str]:
        return [kind for kind in COLLECTIVES if self.takes(kind)]

    def ops_by_dtype(self, collectives: list[str], dtypes: list[str]) -> dict[str, list[str]]:
        """Return those of the dtypes that all of the collectives take, each with the ops that an all-reduce takes for it."""
        moving = [kind for kind in collectives if kind != "barrier"]
        taken = [dtype for dtype in dtypes if all(self.takes(kind, dtype) for kind in moving)]
        ops = list(OPS) if "all-reduce" in collectives else []
        return {dtype: [op for op in ops if self.takes("all-reduce", dtype, op)] for dtype in taken}

    def takes(self, kind: str, dtype: str = "float32", op: str = "sum") -> bool:
        size = max(ITEM_SIZES.values())

        def zero(target: memoryview) -> None:
            target[:] = bytes(size)

        memory = self.library.memory
        send = memory.alloc(size, on_host=False)
        recv = memory.alloc(size, on_host=False)
        memory.write(send, zero)
        call = Call(kind=kind, comm=self.alone, send=send, recv=recv, count=size // ITEM_SIZES[dtype], dtype=dtype, op=op)
        try:
            self.library.run_group([call])
        except Exception as error:
            if self.turned_down(error):
                return False
            traceback.print_exc()
            what = f"{kind} ({op}, {dtype}) failed when it was tried on a group of one"
            raise Refusal(kind_of(error), f"{what}: {type(error).__name__}: {error}") from error
        return True


def in_blocking_order(calls: list[Call]) -> list[Call]:
    """Order a group for a library whose calls block. Transfers go first, in an order that is the same on every rank, and then cannot deadlock."""
    transfers = [call for call in calls if call.kind in TRANSFERS]
    transfers.sort(key=lambda call: (call.comm.key, call.ends()))
    collectives = [call for call in calls if call.kind not in TRANSFERS]
    return transfers + collectives


@contextlib.contextmanager
def held_port(host: str) -> Iterator[int]:
    """Hold a free port at an IP address, or at every one for "", for a server that cannot choose its own. That may bind it meanwhile."""
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((host, 0))
        yield holder.getsockname()[1]


def load(module: str, advice: str) -> Any:
    """Import a module, or raise a Refusal that ends with the advice."""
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
    """Return the advice for a package that is missing."""
    return f'install it ("pip install {package}"), or point the python setting at an interpreter that has it'


def pick_ordinal(kind: str, count: int, request: OpenRequest) -> int:
    """Return this rank's device among count of a kind, or raise a Refusal if the host's ranks cannot have one each."""
    if request["local_size"] > count:
        raise Refusal("unavailable", f"{request['local_size']} ranks need a {kind} device each, and there are {count}")
    return request["local_rank"]
