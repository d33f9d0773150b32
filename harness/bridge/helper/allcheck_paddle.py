"""Paddle's process groups. Buffers stay in host memory, and each call stages them to the device and back."""

from __future__ import annotations

import os
import re
import socket
import warnings
import zlib
from collections.abc import Callable
from typing import Any

from allcheck_library import OPS, TRANSFERS, Comm, Library, install, load, pick_ordinal
from allcheck_wire import Message, Refusal, Wire

# Paddle reads numpy's uint16 as bfloat16.
DTYPES = {**{name: name for name in ("int8", "uint8", "int32", "int64", "float16", "float32", "float64")}, "bfloat16": "uint16"}


class Paddle(Library):
    turned_down = re.compile(r"does not support|[Uu]nsupported|Unimplemented|not supported|Invalid scalar type")

    def __init__(self, wire: Wire, seat: Message) -> None:
        warnings.filterwarnings("ignore", "No ccache found")
        self.wire, self.timeout = wire, max(int(seat["timeout"]), 1)
        # Its groups insist on knowing the rank in the job.
        os.environ.update(PADDLE_TRAINER_ID=str(seat["rank"]), PADDLE_TRAINERS_NUM=str(seat["size"]))
        self.paddle, self.numpy = load("paddle", install("paddlepaddle")), load("numpy", install("numpy"))
        self.core = self.paddle.base.core
        self.name, kind, count = self.choose(seat["name"])
        self.device = kind if kind == "cpu" else f"{kind}:{pick_ordinal(kind, count, seat)}"
        self.paddle.set_device(self.device)
        self.host = seat["address"] or "127.0.0.1"

    def choose(self, name: str) -> tuple[str, str, int]:
        """Return a backend that this build supports, with its type of device and their number."""
        core, device = self.core, self.paddle.device
        custom = (device.get_all_custom_device_type() or [""])[0]
        builds: dict[str, tuple[bool, str, Callable[[], int]]] = {
            "nccl": (hasattr(core, "ProcessGroupNCCL"), "gpu", lambda: device.cuda.device_count()),
            "bkcl": (hasattr(core, "ProcessGroupBKCL"), "xpu", lambda: device.xpu.device_count()),
            "xccl": (bool(custom), custom, lambda: core.get_custom_device_count(custom)),
            "gloo": (hasattr(core, "ProcessGroupGloo"), "cpu", lambda: 1),
        }
        supported = [backend for backend, (is_built, _, _) in builds.items() if is_built]
        if name == "auto" and supported:
            name = supported[0]
        if name not in supported:
            has = ", ".join(supported) or "none of " + ", ".join(builds)
            advice = "nccl needs paddlepaddle-gpu, bkcl paddlepaddle-xpu, and xccl a custom device's plug-in"
            raise Refusal("unavailable", f"Paddle {self.paddle.__version__} has no backend {name} (this build supports: {has}): {advice}")
        return name, builds[name][1], builds[name][2]()

    def serve_store(self) -> tuple[Any, str]:
        """Paddle meets only through its own TCP store, which cannot choose a port. Ours is held until that has bound it too."""
        with socket.socket() as holder:
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind(("", 0))
            port = holder.getsockname()[1]
            return self.core.TCPStore(self.host, port, True, 0, self.timeout), f"{self.host}:{port}"

    def describe(self) -> Message:
        found = self.probe(self.make(self.serve_store()[0], "probe", 0, 1), list(DTYPES))
        return {
            "name": f"{self.name} in Paddle {self.paddle.__version__}",
            "transport": "gloo" if self.name == "gloo" else f"paddle:{self.name}",
            "device": "CPU" if self.device == "cpu" else self.device,
            "ordinal": -1,
            "emulated": ["buffers, by a copy to and from each call's tensors", "a group, by one call after another"],
            **found,
            "kinds": [*found["kinds"], *TRANSFERS],
        }

    def connect(self, key: str, rank: int, size: int) -> Comm:
        """Each group gets a store of its own: on a shared one, Paddle's Gloo can read an earlier group's addresses, and hang."""
        if rank == 0:
            store, address = self.serve_store()
            self.wire.store_set(key, address.encode())
        else:
            host, _, port = self.wire.store_get(key).decode().rpartition(":")
            store = self.core.TCPStore(host, int(port), False, 0, self.timeout)
        return self.make(store, key, rank, size)

    def make(self, store: Any, key: str, rank: int, size: int) -> Comm:
        # Paddle tells groups apart by a number that their ranks must share.
        group_id = zlib.crc32(key.encode()) >> 1
        group = self.paddle.distributed.collective._new_process_group_impl(self.name, store, rank, size, key, None, group_id)
        return Comm(group, key, rank, size)

    def run_group(self, calls: list[Message]) -> None:
        """Its calls block, so transfers go in an order that is the same on every rank, and then cannot deadlock."""

        def order(call: Message) -> tuple[Any, ...]:
            ends = (call["comm"].rank, call["peer"])
            return (call["comm"].key, *(ends if call["kind"] == "send" else ends[::-1]))

        self.paddle.set_device(self.device)
        transfers = sorted((call for call in calls if call["kind"] in TRANSFERS), key=order)
        for call in transfers + [call for call in calls if call["kind"] not in TRANSFERS]:
            self.run(call)

    def run(self, call: Message) -> None:
        comm: Comm = call["comm"]
        group, root, dtype = comm.group, call["root"], DTYPES[call["dtype"]]
        op = getattr(self.core.ReduceOp, OPS[call["op"]])

        def tensor(window: Any) -> Any:
            return self.paddle.to_tensor(self.numpy.frombuffer(window or b"", dtype=dtype))

        send, recv = tensor(call["send"]), tensor(call["recv"])
        # The calls that work in place.
        if call["kind"] in ("all-reduce", "reduce") or (call["kind"] == "broadcast" and comm.rank == root):
            recv = send
        blocks: list[Any] = []
        starters: dict[str, Callable[[], Any]] = {
            "all-reduce": lambda: group.all_reduce(recv, op, True),
            "reduce": lambda: group.reduce(recv, root, op, True),
            "broadcast": lambda: group.broadcast(recv, root, True),
            "all-gather": lambda: group.all_gather_into_tensor(recv, send, True),
            "reduce-scatter": lambda: group.reduce_scatter_tensor(recv, send, op, True),
            "all-to-all": lambda: group.all_to_all_tensor(recv, send, True),
            "gather": lambda: group.gather(send, blocks, root, True),
            # It wants an input of the full size on every rank.
            "scatter": lambda: group.scatter_tensor(recv, send if comm.rank == root else self.paddle.concat([recv] * comm.size), root, True),
            "send": lambda: group.send(send, call["peer"], True),
            "recv": lambda: group.recv(recv, call["peer"], True),
            "barrier": lambda: group.barrier(),
        }
        if call["kind"] == "gather":
            blocks += [tensor(call["send"]) for _ in range(comm.size)]
        starters[call["kind"]]().wait()
        if call["recv"] is not None and call["kind"] != "barrier":
            call["recv"][:] = b"".join(part.numpy().tobytes() for part in blocks or [recv])
