"""Any backend that torch.distributed has registered. The library does all the arithmetic; this file only stages copies."""

from __future__ import annotations

import ctypes
import datetime
import re
from collections.abc import Callable
from typing import Any

from allcheck_library import ITEM_SIZES, OPS, TRANSFERS, Comm, Library, Memory, install, load, pick_ordinal
from allcheck_wire import Message, Refusal, Wire

NO_COLOR = -1


class TorchMemory(Memory):
    """Bytes in tensors, on one device of a type such as cpu, cuda or xpu."""

    def __init__(self, kind: str, seat: Message) -> None:
        self.torch = load("torch", install("torch"))
        self.accelerator = None if kind == "cpu" else getattr(self.torch, kind, None)
        self.place: Message = {"device": "CPU", "ordinal": -1}
        self.device = self.torch.device("cpu")
        if kind == "cpu":
            return
        if self.accelerator is None or self.accelerator.device_count() == 0:
            raise Refusal("unavailable", f"torch {self.torch.__version__} finds no {kind} device: check the torch.device setting")
        ordinal = pick_ordinal(kind, self.accelerator.device_count(), seat)
        # Not every device's module has all that torch.cuda has.
        getattr(self.accelerator, "set_device", lambda _: None)(ordinal)
        self.device = self.torch.device(kind, ordinal)
        self.place = {"device": getattr(self.accelerator, "get_device_name", lambda _: kind)(ordinal), "ordinal": ordinal}

    def alloc(self, size: int, on_host: bool) -> Any:
        return self.torch.empty(size, dtype=self.torch.uint8, device="cpu" if on_host else self.device)

    def read(self, window: Any) -> memoryview:
        if not len(window):
            return memoryview(bytearray())
        on_host = window.cpu()
        array = (ctypes.c_char * len(window)).from_address(on_host.data_ptr())
        array.owner = on_host  # type: ignore[attr-defined]
        return memoryview(array).cast("B")

    def write(self, window: Any, read_into: Callable[[memoryview], None]) -> None:
        on_host = window if window.device.type == "cpu" else self.alloc(len(window), True)
        read_into(self.read(on_host))
        self.copy(window, on_host)

    def copy(self, target: Any, source: Any) -> None:
        staged(target, source)
        self.finish()

    def finish(self) -> None:
        """On an accelerator, a wait only orders the stream."""
        if self.accelerator is not None:
            getattr(self.accelerator, "synchronize", lambda _: None)(self.device)


def staged(target: Any, source: Any) -> Any:
    if target.data_ptr() != source.data_ptr():
        target.copy_(source)
    return target


def store_class(dist: Any, wire: Wire) -> Any:
    """Let torch meet through the job's own store, so that it needs no port."""

    class Store(dist.Store):  # type: ignore[misc]
        def set(self, key: str, value: bytes | str) -> None:
            wire.store_set(key, value.encode() if isinstance(value, str) else bytes(value))

        def get(self, key: str) -> bytes:
            return wire.store_get(key)

        def clone(self) -> Store:
            return self

        def wait(self, keys: list[str], _timeout: object = None) -> None:
            for key in keys:
                wire.store_get(key)

    return Store


class Torch(Library):
    memory: TorchMemory
    turned_down = re.compile(
        r"Invalid scalar type|Cannot use ReduceOp|can't be cast to|not implemented for|[Uu]nsupported|not support|No backend type associated"
    )

    def __init__(self, wire: Wire, seat: Message) -> None:
        self.torch, self.dist = load("torch", install("torch")), load("torch.distributed", install("torch"))
        if module := seat["settings"].get("torch.import"):
            load(module, "check the torch.import setting, and PYTHONPATH")
        self.name = seat["name"]
        self.check_registered()
        self.memory = TorchMemory(seat["settings"].get("torch.device") or self.dist.Backend.backend_capability[self.name][0], seat)
        self.timeout = datetime.timedelta(seconds=seat["timeout"])
        self.store = store_class(self.dist, wire)()
        names = {name: name.replace("e4m3", "e4m3fn") for name in ITEM_SIZES}
        self.dtypes = {name: getattr(self.torch, theirs) for name, theirs in names.items() if hasattr(self.torch, theirs)}

    def check_registered(self) -> None:
        names = self.dist.Backend.backend_capability if self.dist.is_available() else []
        # The fake backend moves no data.
        usable = sorted(name for name in names if name != "fake" and self.dist.is_backend_available(name))
        if self.name not in usable:
            advice = "install a build that has it, or name the module that registers it in the torch.import setting"
            raise Refusal("unavailable", f"torch {self.torch.__version__} has no backend {self.name} (it has: {', '.join(usable)}): {advice}")

    def describe(self) -> Message:
        alone = self.make(self.dist.HashStore(), "probe", 0, 1)
        found = self.probe(alone, list(self.dtypes))
        found["kinds"] += [kind for kind in TRANSFERS if self.has_transfer(alone.group, kind)]
        found["split"] = bool(getattr(alone.group, "supports_splitting", False)) and hasattr(alone.group, "split")
        self.release(alone)
        return {
            "name": f"{self.name} in torch {self.torch.__version__}",
            "transport": self.name if (self.name, self.memory.device.type) in (("gloo", "cpu"), ("nccl", "cuda")) else f"torch:{self.name}",
            "emulated": ["out-of-place calls, by a copy"],
            **found,
            **self.memory.place,
        }

    def has_transfer(self, group: Any, kind: str) -> bool:
        """A group of one has no peer to try, but a backend that has the call objects to an empty list of tensors."""
        if isinstance(group, self.dist.ProcessGroup):
            return getattr(type(group), kind) is not getattr(self.dist.ProcessGroup, kind)
        try:
            getattr(group, kind)([], 0, 0)
        except (RuntimeError, ValueError) as error:
            return not re.search(f"does not support {kind}", str(error))
        return True

    def connect(self, key: str, rank: int, size: int) -> Comm:
        return self.make(self.store, key, rank, size)

    def make(self, store: Any, key: str, rank: int, size: int) -> Comm:
        # torch's public calls make only the one default group and its subsets, each on every rank of the job.
        c10d = self.dist.distributed_c10d
        owner, _ = c10d._new_process_group_helper(size, rank, [], self.dist.Backend(self.name), store, key, timeout=self.timeout)
        c10d._world.pg_group_ranks[owner] = {member: member for member in range(size)}
        group = owner._get_backend(self.memory.device) if type(owner) is self.dist.ProcessGroup else owner
        if (group.rank(), group.size()) != (rank, size):
            raise Refusal(
                "unavailable",
                f"{self.name} made this rank {group.rank()} of {group.size()}, not {rank} of {size}: it takes its ranks from a launcher",
            )
        return Comm(group, key, rank, size, owner)

    def release(self, comm: Comm) -> None:
        try:
            if comm.owner is not None:
                self.dist.destroy_process_group(comm.owner)
        except RuntimeError as error:
            # A group written in Python has no name, which torch finds out at the last step of destroying it.
            if "name not set" not in str(error):
                raise
            self.dist.distributed_c10d._unregister_process_group(comm.key)
        comm.group = comm.owner = None

    def split(self, parent: Comm, color: int, order: int) -> Comm | None:
        wishes = self.torch.empty(2 * parent.size, dtype=self.torch.int64, device=self.memory.device)
        parent.group._allgather_base(wishes, self.torch.tensor([color, order], device=self.memory.device)).wait()
        parent.splits += 1
        colors, orders = wishes[0::2].tolist(), wishes[1::2].tolist()
        ranks = sorted((rank for rank in range(parent.size) if colors[rank] == color), key=lambda rank: orders[rank])
        key = f"{parent.key}/{parent.splits}/{color}"
        # NCCL's split needs every rank, so those with no color make a group too, and drop it.
        group = parent.group.split(self.dist.PrefixStore(key, self.store), ranks, parent.group.options)
        return None if color == NO_COLOR else Comm(group, key, group.rank(), group.size())

    def run_group(self, calls: list[Message]) -> None:
        """Start every call before waiting for any, so that sends and receives cannot block each other."""
        groups = {id(call["comm"]): call["comm"].group for call in calls if call["kind"] in TRANSFERS and len(calls) > 1}
        coalescing = [group for group in groups.values() if getattr(group, "supports_coalescing", False)]
        for group in coalescing:
            group._start_coalescing()
        started = [self.start(call) for call in calls] + [group._end_coalescing() for group in coalescing]
        for work in started:
            if work is not None:
                work.wait()
        self.memory.finish()

    def typed(self, window: Any, dtype: str) -> Any:
        if window is None:
            return self.torch.empty(0, dtype=self.dtypes[dtype], device=self.memory.device)
        if window.storage_offset() % ITEM_SIZES[dtype]:
            raise Refusal("invalid", f"a buffer at offset {window.storage_offset()} is not aligned for {dtype}")
        return window.view(self.dtypes[dtype])

    def start(self, call: Message) -> Any:
        comm: Comm = call["comm"]
        group, is_root = comm.group, comm.rank == call["root"]
        send, recv = self.typed(call["send"], call["dtype"]), self.typed(call["recv"], call["dtype"])

        def options(name: str) -> Any:
            chosen = getattr(self.dist.distributed_c10d, name + "Options")()
            if hasattr(chosen, "rootRank"):
                chosen.rootRank = call["root"]
            if hasattr(chosen, "reduceOp"):
                chosen.reduceOp = getattr(self.dist.ReduceOp, OPS[call["op"]])
            return chosen

        def blocks(whole: Any) -> list[list[Any]]:
            return [list(whole.chunk(comm.size))] if is_root else []

        starters: dict[str, Callable[[], Any]] = {
            "all-reduce": lambda: group.allreduce([staged(recv, send)], options("Allreduce")),
            # Gloo overwrites the input on every rank.
            "reduce": lambda: group.reduce([staged(recv, send) if is_root else send.clone()], options("Reduce")),
            "broadcast": lambda: group.broadcast([staged(recv, send) if is_root else recv], options("Broadcast")),
            "all-gather": lambda: group._allgather_base(recv, send),
            "reduce-scatter": lambda: group._reduce_scatter_base(recv, send, options("ReduceScatter")),
            "all-to-all": lambda: group.alltoall_base(recv, send, [], [], options("AllToAll")),
            "gather": lambda: group.gather(blocks(recv), [send], options("Gather")),
            "scatter": lambda: group.scatter([recv], blocks(send), options("Scatter")),
            "send": lambda: group.send([send], call["peer"], 0),
            "recv": lambda: group.recv([recv], call["peer"], 0),
            "barrier": lambda: group.barrier(options("Barrier")),
        }
        return starters[call["kind"]]()
