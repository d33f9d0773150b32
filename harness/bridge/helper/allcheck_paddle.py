"""Paddle's process groups. Buffers stay in host memory, and each call stages them to the device and back."""

from __future__ import annotations

import os
import warnings
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

from allcheck_library import HOST, OPS, TRANSFERS, Call, Comm, Library, Probe, View, held_port, in_blocking_order, install, load, pick_ordinal
from allcheck_messages import Description, OpenRequest
from allcheck_wire import Refusal, Wire
from allcheck_words import paddle_turned_down

# Paddle reads numpy's uint16 as bfloat16.
DTYPES = {**{name: name for name in ("int8", "uint8", "int32", "int64", "float16", "float32", "float64")}, "bfloat16": "uint16"}
# These make their communicator in a group's first call, which then needs every rank even if it is a send.
CONNECTED_AT_FIRST_CALL = ("xccl", "bkcl")


class Backend(NamedTuple):
    """One of Paddle's backends, which a build may lack."""

    name: str
    is_built: bool
    # Its type of device, and a function that counts those.
    kind: str
    count_devices: Callable[[], int]


class Paddle(Library):
    def __init__(self, wire: Wire, request: OpenRequest) -> None:
        warnings.filterwarnings("ignore", "No ccache found")
        self.wire = wire
        self.timeout = max(int(request["timeout"]), 1)
        self.host = request["address"] or "127.0.0.1"
        # Its groups insist on knowing the rank in the job.
        os.environ.update(PADDLE_TRAINER_ID=str(request["rank"]), PADDLE_TRAINERS_NUM=str(request["size"]))
        self.paddle = load("paddle", install("paddlepaddle"))
        self.numpy = load("numpy", install("numpy"))
        self.core = self.paddle.base.core
        backend = self.choose(request["backend"])
        self.name = backend.name
        self.on_host = backend.kind == "cpu"
        self.ordinal = HOST.ordinal if self.on_host else pick_ordinal(backend.kind, backend.count_devices(), request)
        self.device = "cpu" if self.on_host else f"{backend.kind}:{self.ordinal}"
        self.connects_in_turn = self.name in CONNECTED_AT_FIRST_CALL
        self.paddle.set_device(self.device)

    def backends(self) -> list[Backend]:
        """List the backends, the best first."""
        core = self.core
        device = self.paddle.device
        custom = (device.get_all_custom_device_type() or [""])[0]
        return [
            Backend("nccl", hasattr(core, "ProcessGroupNCCL"), "gpu", lambda: device.cuda.device_count()),
            Backend("bkcl", hasattr(core, "ProcessGroupBKCL"), "xpu", lambda: device.xpu.device_count()),
            Backend("xccl", bool(custom), custom, lambda: core.get_custom_device_count(custom)),
            Backend("gloo", hasattr(core, "ProcessGroupGloo"), "cpu", lambda: 1),
        ]

    def choose(self, name: str) -> Backend:
        """Return the named backend or, for "auto", the best. Raise a Refusal if this build lacks it."""
        backends = self.backends()
        built = [backend for backend in backends if backend.is_built]
        for backend in built:
            if name in (backend.name, "auto"):
                return backend
        has = ", ".join(backend.name for backend in built) or "none of " + ", ".join(backend.name for backend in backends)
        advice = "nccl needs paddlepaddle-gpu, bkcl paddlepaddle-xpu, and xccl a custom device's plug-in"
        raise Refusal("unavailable", f"Paddle {self.paddle.__version__} has no backend {name} (this build supports: {has}): {advice}")

    def serve_store(self) -> tuple[Any, str]:
        """Paddle meets only through its own TCP store, which listens on every interface."""
        with held_port("") as port:
            return self.core.TCPStore(self.host, port, True, 0, self.timeout), f"{self.host}:{port}"

    def describe(self) -> Description:
        store, _ = self.serve_store()
        probe = Probe(self, self.make(store, "probe", 0, 1), paddle_turned_down)
        collectives = probe.collectives()
        # A custom device may be no hardware at all, as Paddle's own example, custom_cpu, is not.
        is_cpu = "cpu" in self.device
        return {
            "name": f"{self.name} in Paddle {self.paddle.__version__}",
            "transport": "gloo" if self.name == "gloo" else f"paddle:{self.name}",
            "device": "CPU" if is_cpu else self.device,
            "ordinal": self.memory.place.ordinal,
            "kinds": [*collectives, *TRANSFERS],
            "dtypes": probe.ops_by_dtype(collectives, list(DTYPES)),
            "split": False,
            "host_memory": True,
            "emulated": ["buffers, by a copy to and from each call's tensors", "a group, by one call after another"],
            "notes": [],
        }

    def connect(self, key: str, rank: int, size: int) -> Comm:
        """Each group gets a store of its own: on a shared one, Paddle's Gloo can read an earlier group's addresses, and hang."""
        if rank == 0:
            store, address = self.serve_store()
            self.wire.store_set(key, address.encode())
        else:
            host, _, port = self.wire.store_get(key).decode().rpartition(":")
            store = self.core.TCPStore(host, int(port), False, 0, self.timeout)
        comm = self.make(store, key, rank, size)
        if self.name in CONNECTED_AT_FIRST_CALL:
            self.run_group([Call(kind="barrier", comm=comm, send=None, recv=None, count=0, dtype="float32", op="sum")])
        return comm

    def make(self, store: Any, key: str, rank: int, size: int) -> Comm:
        # Paddle tells groups apart by a number that their ranks must share.
        group_id = zlib.crc32(key.encode()) >> 1
        group = self.paddle.distributed.collective._new_process_group_impl(self.name, store, rank, size, key, None, group_id)
        return Comm(group, key, rank, size)

    def run_group(self, calls: list[Call]) -> None:
        self.paddle.set_device(self.device)
        for call in in_blocking_order(calls):
            self.run(call)

    def run(self, call: Call) -> None:
        comm = call.comm
        group = comm.group
        root = call.root
        op = getattr(self.core.ReduceOp, OPS[call.op])

        def tensor(view: View | None) -> Any:
            return self.paddle.to_tensor(self.numpy.frombuffer(view or b"", dtype=DTYPES[call.dtype]))

        send = tensor(call.send)
        recv = tensor(call.recv)
        # The calls that work in place.
        if call.kind in ("all-reduce", "reduce") or (call.kind == "broadcast" and comm.rank == root):
            recv = send
        # A gather gives its result as one tensor for each rank.
        blocks = [tensor(call.send) for _ in range(comm.size)] if call.kind == "gather" else []
        starters: dict[str, Callable[[], Any]] = {
            "all-reduce": lambda: group.all_reduce(recv, op, True),
            "reduce": lambda: group.reduce(recv, root, op, True),
            "broadcast": lambda: group.broadcast(recv, root, True),
            "all-gather": lambda: group.all_gather_into_tensor(recv, send, True),
            "reduce-scatter": lambda: group.reduce_scatter_tensor(recv, send, op, True),
            "all-to-all": lambda: group.all_to_all_tensor(recv, send, True),
            "gather": lambda: group.gather(send, blocks, root, True),
            # It wants an input of the full size on every rank.
            "scatter": lambda: group.scatter_tensor(
                recv, send if comm.rank == root else tensor(bytes(len(call.recv or b"") * comm.size)), root, True
            ),
            "send": lambda: group.send(send, call.peer, True),
            "recv": lambda: group.recv(recv, call.peer, True),
            "barrier": lambda: group.barrier(self.ordinal),
        }
        starters[call.kind]().wait()
        if not self.on_host:
            # Waiting for a call only orders the device's streams.
            self.paddle.device.synchronize(self.device)
        if call.recv is not None and call.kind != "barrier":
            call.recv[:] = b"".join(part.numpy().tobytes() for part in blocks or [recv])
