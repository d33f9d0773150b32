"""XLA's collectives. Buffers stay in host memory, and each call stages them to the device, runs one program, and stages the result back."""

from __future__ import annotations

import struct
from typing import Any

from allcheck_jax import Runtime
from allcheck_library import COLLECTIVES, ITEM_SIZES, NO_COLOR, OPS, TRANSFERS, Call, Comm, Library, Probe, in_blocking_order
from allcheck_messages import Description, OpenRequest
from allcheck_stablehlo import Collective, Program
from allcheck_wire import Wire

# The collective that carries each kind of call. XLA's have no root, so a rank drops what is not for it, and gives zeros if it has no input.
CARRIERS: dict[str, Collective] = {
    "all-reduce": "all_reduce",
    "reduce": "all_reduce",
    "broadcast": "all_reduce",
    "barrier": "all_reduce",
    "reduce-scatter": "reduce_scatter",
    "all-gather": "all_gather",
    "gather": "all_gather",
    "all-to-all": "all_to_all",
    "scatter": "all_to_all",
    "send": "collective_permute",
    "recv": "collective_permute",
}
REDUCTIONS = ("all-reduce", "reduce", "reduce-scatter")
# XLA on the CPU widens these even to move them, which changes the bits of a NaN.
MOVED_AS_BYTES = ("bfloat16", "float8_e4m3", "float8_e5m2")
EMULATED = [
    "buffers, by a copy to and from each call's arrays",
    "a group, by one call after another",
    "reduce, broadcast and barrier, by XLA's all-reduce",
    "gather and split, by its all-gather",
    "scatter, by its all-to-all",
    "avg, by its sum and division",
    "moving bfloat16 and fp8, as bytes",
]

# XLA compiles a program for each shape. Unless shapes are to be exact, a block is padded to the least of these sizes that holds it.
PADDED_BYTES = (16 << 10, 256 << 10, 2 << 20)
PADDING_NOTE = "to compile less, XLA was given blocks padded to a few sizes, and bytes where it does not reduce; level full gives it each call's own"

SUBNORMALS_KEPT_NOTE = "XLA was told to keep subnormal floats, which by default it flushes to zero on the CPU"
SUBNORMALS_FLUSHED_NOTE = "this XLA flushes subnormal floats to zero on the CPU, so its reductions of them fail; that of JAX 0.12.2 can keep them"

# XLA's CPU runtime reduces these as Gloo's float16, whose assignment does nothing if the new value equals the old one's bits as an integer.
REDUCED_AS_FLOAT16 = ("float16", "float8_e4m3", "float8_e5m2")
FLOAT16_NOTE = "reductions of float16 and fp8 are unsupported and were not checked: this XLA gets some wrong, and gave 0.125 for 0.125 + 12288"
FLOAT16_KEY = "xla/float16"

# A rank's color and order in a split.
WISH = struct.Struct("=qq")


class Xla(Library):
    """A communicator's group is the ids of its ranks' devices, in order. XLA connects those at their first call, and keeps the connections."""

    def __init__(self, wire: Wire, request: OpenRequest) -> None:
        self.wire = wire
        self.exact_shapes = request["exact_shapes"]
        self.runtime = Runtime(wire, request)
        self.numpy = self.runtime.numpy
        self.on_cpu = self.runtime.device.platform == "cpu"
        self.has_float16_defect = self.on_cpu and request["size"] > 1 and self.try_float16_defect(request["rank"])

    def try_float16_defect(self, rank: int) -> bool:
        """Have ranks 0 and 1 try a sum that meets the defect, and tell the others. A result that is wrong in any other way is not that defect."""
        if rank < 2:
            pair = self.connect(FLOAT16_KEY, rank, 2)
            # The bits of the first are the value of the second.
            terms = [0.125, 12288.0]
            own = self.numpy.roll(self.numpy.array(terms * 2, "float16"), rank)
            output = self.runtime.run(Program("all_reduce", 2, "float16", len(own), "sum"), pair.group, own.view("uint8"))
            is_defective = set(output.view("float16").tolist()) == set(terms)
            if rank == 0:
                self.wire.store_set(FLOAT16_KEY, str(is_defective).encode())
        return self.wire.store_get(FLOAT16_KEY) == b"True"

    def describe(self) -> Description:
        """XLA compiles away a collective of one rank, so a probe learns nothing of its dtypes. One call shows that programs run at all."""
        device = self.runtime.device
        alone = Comm((device.id,), "probe", 0, 1)
        Probe(self, alone, lambda _: False).takes("all-reduce")
        notes = [] if self.exact_shapes else [PADDING_NOTE]
        if self.on_cpu:
            notes.append(SUBNORMALS_KEPT_NOTE if self.runtime.keeps_subnormals else SUBNORMALS_FLUSHED_NOTE)
        dtypes = {dtype: list(OPS) for dtype in ITEM_SIZES}
        if self.has_float16_defect:
            notes.append(FLOAT16_NOTE)
            dtypes.update({dtype: [] for dtype in REDUCED_AS_FLOAT16})
        return {
            "name": f"XLA in JAX {self.runtime.jax.__version__}",
            "transport": "xla",
            "device": "CPU" if self.on_cpu else device.device_kind,
            "ordinal": self.memory.place.ordinal,
            "kinds": [*COLLECTIVES, *TRANSFERS],
            "dtypes": dtypes,
            "split": True,
            "host_memory": True,
            "emulated": EMULATED,
            "notes": notes,
        }

    def connect(self, key: str, rank: int, size: int) -> Comm:
        self.wire.store_set(f"{key}/{rank}", str(self.runtime.device.id).encode())
        device_ids = tuple(int(self.wire.store_get(f"{key}/{member}")) for member in range(size))
        return Comm(device_ids, key, rank, size)

    def split(self, parent: Comm, color: int, order: int) -> Comm | None:
        own = memoryview(WISH.pack(color, order))
        gathered = memoryview(bytearray(WISH.size * parent.size))
        self.run(Call(kind="all-gather", comm=parent, send=own, recv=gathered, count=WISH.size, dtype="uint8", op="sum"))
        parent.splits += 1
        if color == NO_COLOR:
            return None
        orders = {rank: its_order for rank, (its_color, its_order) in enumerate(WISH.iter_unpack(gathered)) if its_color == color}
        members = sorted(orders, key=lambda rank: orders[rank])
        device_ids = tuple(parent.group[rank] for rank in members)
        return Comm(device_ids, f"{parent.key}/{parent.splits}/{color}", members.index(parent.rank), len(members))

    def run_group(self, calls: list[Call]) -> None:
        for call in in_blocking_order(calls):
            self.run(call)

    def run(self, call: Call) -> None:
        device_ids = self.devices_for(call)
        program = self.program_for(call, len(device_ids))
        padding = Padding(call, program)
        output = self.runtime.run(program, device_ids, self.input_of(call, program, padding))
        if call.recv is None:
            return
        blocks = output.reshape(program.output_blocks(), -1)
        if call.kind == "scatter":
            blocks = blocks[call.root : call.root + 1]
        padding.copy(self.blocks_of(call.recv, len(blocks)), blocks)

    def devices_for(self, call: Call) -> tuple[int, ...]:
        """Return the ids of the devices that take part, in the order of the program's replicas."""
        device_ids: tuple[int, ...] = call.comm.group
        if call.kind in TRANSFERS:
            return tuple(device_ids[rank] for rank in call.ends())
        if CARRIERS[call.kind] == "all_reduce" and not self.exact_shapes:
            # Any order gives the result, so communicators of the same ranks can share a program.
            return tuple(sorted(device_ids))
        return device_ids

    def program_for(self, call: Call, replicas: int) -> Program:
        collective = CARRIERS[call.kind]
        if call.kind in REDUCTIONS:
            return Program(collective, replicas, call.dtype, self.length_for(call.count, call.dtype), call.op)
        # A sum with the other ranks' zeros changes no byte, though it would change some floats.
        is_sum = collective == "all_reduce"
        as_bytes = is_sum or not self.exact_shapes or call.dtype in MOVED_AS_BYTES
        dtype = "uint8" if as_bytes else call.dtype
        count = call.count * ITEM_SIZES[call.dtype] // ITEM_SIZES[dtype]
        return Program(collective, replicas, dtype, self.length_for(count, dtype), "sum" if is_sum else "")

    def length_for(self, count: int, dtype: str) -> int:
        """Return the length of a program's block for so many elements. It is never 0, since a barrier or an empty send must still meet."""
        if self.exact_shapes:
            return max(count, 1)
        # Each is one past a power of two, as many of the cases are, and leaves XLA a ragged end.
        lengths = (size // ITEM_SIZES[dtype] + 1 for size in PADDED_BYTES)
        return next((length for length in lengths if length >= count), count)

    def input_of(self, call: Call, program: Program, padding: Padding) -> Any:
        blocks = program.input_blocks()
        if call.send is not None and padding.block_bytes == padding.data_bytes:
            return self.blocks_of(call.send, blocks)
        padded = self.numpy.zeros((blocks, padding.block_bytes), "uint8")
        if call.send is not None:
            padding.copy(padded, self.blocks_of(call.send, blocks))
        return padded

    def blocks_of(self, view: memoryview, blocks: int) -> Any:
        """Return the bytes as an array with a row for each block, with no copy."""
        return self.numpy.frombuffer(view, "uint8").reshape(blocks, -1)


class Padding:
    """Where a call's block lies in a program's. The padding is in the middle, so that XLA's first and last elements are both checked."""

    def __init__(self, call: Call, program: Program) -> None:
        item_size = ITEM_SIZES[call.dtype]
        self.data_bytes = call.count * item_size
        self.block_bytes = program.length * ITEM_SIZES[program.dtype]
        self.head = call.count // 2 * item_size
        self.tail = self.data_bytes - self.head

    def copy(self, target: Any, source: Any) -> None:
        """Copy the call's bytes, of which there must be some, between two arrays with a row for each block. Either may be the padded one."""
        target[:, : self.head] = source[:, : self.head]
        target[:, -self.tail :] = source[:, -self.tail :]
