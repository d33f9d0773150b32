"""Any backend that torch.distributed has registered. The library does all the arithmetic; this file only stages copies."""

from __future__ import annotations

import ctypes
import datetime
from collections.abc import Callable
from typing import Any

from allcheck_library import ITEM_SIZES, NO_COLOR, OPS, TRANSFERS, Call, Comm, Library, Memory, Place, Probe, View, install, load, pick_ordinal
from allcheck_messages import Description, OpenRequest
from allcheck_wire import Refusal, Wire
from allcheck_words import torch_group_has_no_name, torch_lacks_transfer, torch_turned_down


class TorchMemory(Memory):
    """Bytes in tensors, on one device of a type such as cpu, cuda or xpu."""

    def __init__(self, kind: str, request: OpenRequest) -> None:
        self.torch = load("torch", install("torch"))
        self.accelerator = None if kind == "cpu" else getattr(self.torch, kind, None)
        self.device = self.torch.device("cpu")
        if kind == "cpu":
            return
        if self.accelerator is None or self.accelerator.device_count() == 0:
            raise Refusal("unavailable", f"torch {self.torch.__version__} finds no {kind} device: check the torch.device setting")
        ordinal = pick_ordinal(kind, self.accelerator.device_count(), request)
        # Not every device's module has all that torch.cuda has.
        if hasattr(self.accelerator, "set_device"):
            self.accelerator.set_device(ordinal)
        self.device = self.torch.device(kind, ordinal)
        name = self.accelerator.get_device_name(ordinal) if hasattr(self.accelerator, "get_device_name") else kind
        self.place = Place(name, ordinal)

    def alloc(self, size: int, on_host: bool) -> View:
        return self.torch.empty(size, dtype=self.torch.uint8, device="cpu" if on_host else self.device)

    def read(self, view: View) -> memoryview:
        if not len(view):
            return memoryview(bytearray())
        on_host = view.cpu()
        array = (ctypes.c_char * len(view)).from_address(on_host.data_ptr())
        # The tensor must outlive the bytes that are returned.
        array.owner = on_host  # type: ignore[attr-defined]
        return memoryview(array).cast("B")

    def write(self, view: View, read_into: Callable[[memoryview], None]) -> None:
        on_host = view if view.device.type == "cpu" else self.alloc(len(view), on_host=True)
        read_into(self.read(on_host))
        self.copy(view, on_host)

    def copy(self, target: View, source: View) -> None:
        staged(target, source)
        self.finish()

    def finish(self) -> None:
        """Wait for the device. On an accelerator, waiting for a call only orders the stream."""
        if self.accelerator is not None and hasattr(self.accelerator, "synchronize"):
            self.accelerator.synchronize(self.device)


def staged(target: Any, source: Any) -> Any:
    """Return the target, holding the source's values."""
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

    def __init__(self, wire: Wire, request: OpenRequest) -> None:
        self.torch = load("torch", install("torch"))
        self.dist = load("torch.distributed", install("torch"))
        if request["torch_import"]:
            load(request["torch_import"], "check the torch.import setting, and PYTHONPATH")
        self.name = request["backend"]
        self.check_registered()
        kind = request["torch_device"] or self.dist.Backend.backend_capability[self.name][0]
        self.memory = TorchMemory(kind, request)
        self.timeout = datetime.timedelta(seconds=request["timeout"])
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

    def describe(self) -> Description:
        alone = self.make(self.dist.HashStore(), "probe", 0, 1)
        probe = Probe(self, alone, torch_turned_down)
        collectives = probe.collectives()
        dtypes = probe.ops_by_dtype(collectives, list(self.dtypes))
        transfers = [kind for kind in TRANSFERS if self.has_transfer(alone.group, kind)]
        can_split = bool(getattr(alone.group, "supports_splitting", False)) and hasattr(alone.group, "split")
        self.release(alone)
        is_usual_device = (self.name, self.memory.device.type) in (("gloo", "cpu"), ("nccl", "cuda"))
        return {
            "name": f"{self.name} in torch {self.torch.__version__}",
            "transport": self.name if is_usual_device else f"torch:{self.name}",
            "device": self.memory.place.device,
            "ordinal": self.memory.place.ordinal,
            "kinds": collectives + transfers,
            "dtypes": dtypes,
            "split": can_split,
            "host_memory": False,
            "emulated": ["out-of-place calls, by a copy"],
            "notes": [],
        }

    def has_transfer(self, group: Any, kind: str) -> bool:
        """A group of one has no peer to try, but a backend that has the call objects to an empty list of tensors."""
        if isinstance(group, self.dist.ProcessGroup):
            return getattr(type(group), kind) is not getattr(self.dist.ProcessGroup, kind)
        try:
            getattr(group, kind)([], 0, 0)
        except (RuntimeError, ValueError) as error:
            return not torch_lacks_transfer(error, kind)
        return True

    def connect(self, key: str, rank: int, size: int) -> Comm:
        return self.make(self.store, key, rank, size)

    def make(self, store: Any, key: str, rank: int, size: int) -> Comm:
        # torch's public calls make only the one default group and its subsets, each on every rank of the job.
        c10d = self.dist.distributed_c10d
        # From torch 2.15, nccl binds a group that is given no device to the GPU of its rank in that group.
        binding = {"device_id": self.memory.device} if hasattr(c10d, "_nccl2_device") and self.name.startswith("nccl") else {}
        owner, _ = c10d._new_process_group_helper(size, rank, [], self.dist.Backend(self.name), store, key, timeout=self.timeout, **binding)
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
            if not torch_group_has_no_name(error):
                raise
            self.dist.distributed_c10d._unregister_process_group(comm.key)
        comm.group = None
        comm.owner = None

    def split(self, parent: Comm, color: int, order: int) -> Comm | None:
        wishes = self.torch.empty(2 * parent.size, dtype=self.torch.int64, device=self.memory.device)
        parent.group._allgather_base(wishes, self.torch.tensor([color, order], device=self.memory.device)).wait()
        parent.splits += 1
        colors = wishes[0::2].tolist()
        orders = wishes[1::2].tolist()
        ranks = sorted((rank for rank in range(parent.size) if colors[rank] == color), key=lambda rank: orders[rank])
        key = f"{parent.key}/{parent.splits}/{color}"
        # NCCL's split needs every rank, so those with no color make a group too, and drop it.
        group = parent.group.split(self.dist.PrefixStore(key, self.store), ranks, parent.group.options)
        return None if color == NO_COLOR else Comm(group, key, group.rank(), group.size())

    def run_group(self, calls: list[Call]) -> None:
        """Start every call before waiting for any, so that sends and receives cannot block each other."""
        comms = dict.fromkeys(call.comm for call in calls if call.kind in TRANSFERS and len(calls) > 1)
        coalescing = [comm.group for comm in comms if getattr(comm.group, "supports_coalescing", False)]
        for group in coalescing:
            group._start_coalescing()
        started = [self.start(call) for call in calls]
        started += [group._end_coalescing() for group in coalescing]
        for work in started:
            if work is not None:
                work.wait()
        self.memory.finish()

    def typed(self, view: View | None, dtype: str) -> Any:
        """Return the bytes as a tensor of the dtype, with no copy."""
        if view is None:
            return self.torch.empty(0, dtype=self.dtypes[dtype], device=self.memory.device)
        if view.storage_offset() % ITEM_SIZES[dtype]:
            raise Refusal("invalid", f"a buffer at offset {view.storage_offset()} is not aligned for {dtype}")
        return view.view(self.dtypes[dtype])

    def start(self, call: Call) -> Any:
        """Return torch's handle on the call, or None if it has none."""
        comm = call.comm
        group = comm.group
        is_root = comm.rank == call.root
        send = self.typed(call.send, call.dtype)
        recv = self.typed(call.recv, call.dtype)

        def options(name: str) -> Any:
            chosen = getattr(self.dist.distributed_c10d, name + "Options")()
            if hasattr(chosen, "rootRank"):
                chosen.rootRank = call.root
            if hasattr(chosen, "reduceOp"):
                chosen.reduceOp = getattr(self.dist.ReduceOp, OPS[call.op])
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
            "send": lambda: group.send([send], call.peer, 0),
            "recv": lambda: group.recv([recv], call.peer, 0),
            "barrier": lambda: group.barrier(options("Barrier")),
        }
        return starters[call.kind]()
