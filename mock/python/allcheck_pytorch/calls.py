"""One call of NCCL's on some tensors, with torch's words for it."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch._C._distributed_c10d import ReduceOp

from . import hub, sites

Tensor = Any

# ccl.DType's numbers.
_DTYPES = {
    torch.int8: 0,
    torch.uint8: 1,
    torch.bool: 1,
    torch.int32: 2,
    torch.uint32: 3,
    torch.int64: 4,
    torch.uint64: 5,
    torch.float16: 6,
    torch.float32: 7,
    torch.float64: 8,
    torch.bfloat16: 9,
    torch.float8_e4m3fn: 10,
    torch.float8_e5m2: 11,
}
# These can be moved, as bytes, and not reduced.
_BYTE_DTYPES = (torch.float8_e4m3fnuz, torch.float8_e5m2fnuz, torch.float8_e8m0fnu, torch.float4_e2m1fn_x2)
# ccl.Op's numbers.
_OPS = {"SUM": 0, "PREMUL_SUM": 0, "PRODUCT": 1, "MAX": 2, "MIN": 3, "AVG": 4}


class Reduction(NamedTuple):
    name: str
    op: int
    # For PREMUL_SUM, a number or a tensor of one element.
    factor: Any = None


NO_REDUCTION = Reduction("", 0)


def reduction(op: Any, dtype: Any) -> Reduction:
    """Raises what ProcessGroupNCCL does for an op that it cannot apply to the dtype."""
    name = op.op.name if isinstance(op, ReduceOp) else op.name
    if name not in _OPS:
        raise ValueError(f"Cannot use ReduceOp.{name} with NCCL")
    if dtype in _BYTE_DTYPES:
        raise RuntimeError("Unsupported Float8 type for NCCL reduction")
    if dtype.is_complex and name not in ("SUM", "AVG", "PREMUL_SUM"):
        raise ValueError(f"ReduceOp.{name} is not supported on complex tensors")
    if dtype == torch.bool and name == "AVG":
        raise TypeError("Cannot use ReduceOp.AVG with boolean inputs")
    if name == "PREMUL_SUM":
        if not dtype.is_floating_point:
            raise TypeError("PreMulSum Data type must be half, float, bfloat16 or double")
        return Reduction(name, _OPS[name], op.__getstate__()[1])
    # A sum of bytes could overflow to false.
    return Reduction(name, _OPS["MAX" if dtype == torch.bool and name == "SUM" else name])


@dataclass
class Call:
    """Its input is some tensors, end to end, and so is its output. In place, the two share their memory in the hub."""

    kind: hub.Kind
    # As in "all_reduce", and the arguments besides the tensor, as in "src=0".
    name: str
    arguments: str
    # The tensor that gives the call its dtype and count, and that the ranks must agree on.
    tensor: Tensor
    inputs: Sequence[Tensor] = ()
    outputs: Sequence[Tensor] = ()
    is_in_place: bool = False
    # Whether the bytes go as they lie in memory. Otherwise the elements go in the order of their indices.
    is_raw: bool = True
    compares_shape: bool = True
    reduction: Reduction = NO_REDUCTION
    root_or_peer: int = 0
    site: str = ""
    # The program's input, if the tensor is only a part of that.
    whole: Tensor = None

    def __post_init__(self) -> None:
        dtype = self.tensor.dtype
        real = dtype.to_real() if dtype.is_complex else dtype
        if real not in _DTYPES and real not in _BYTE_DTYPES:
            raise TypeError(f"Input tensor data type is not supported for NCCL process group: {dtype}")
        self.dtype = _DTYPES.get(real, _DTYPES[torch.uint8])
        self.count = self.tensor.numel() * (2 if dtype.is_complex else 1)
        strides = self.tensor.stride() if self.is_raw and not self.tensor.is_contiguous() else None
        self.words = _words(self.kind, self.name, self.reduction.name, self.arguments, dtype, self.tensor.shape, strides, self.compares_shape)

    def name_object_collective(self) -> None:
        """Has the words say so if the call moves the sizes, or the pickles, of one such as all_gather_object."""
        outer = sites.object_collective() if self.tensor.dtype in (torch.int64, torch.uint8) else None
        if outer is not None:
            self.words = hub.Words(outer.encode(), f"{outer}'s {self.text}".encode(), self.words.dtype, self.words.shape)

    @property
    def text(self) -> str:
        return str(self.words.text.decode())


def words(name: str, text: str) -> hub.Words:
    """Returns those of a call that has no tensor."""
    return hub.Words(hub.encode(name), hub.encode(text))


@functools.lru_cache(maxsize=4096)
def _words(
    kind: hub.Kind, name: str, op: str, arguments: str, dtype: Any, shape: Sequence[int], strides: Sequence[int] | None, compares_shape: bool
) -> hub.Words:
    if kind == hub.Kind.BARRIER:
        return words(name, f"{name}()")
    dtype_name = str(dtype).removeprefix("torch.")
    tensor = f"{dtype_name}{list(shape)}" + (f" with strides {list(strides)}" if strides else "")
    text = f"{name}({', '.join(part for part in (op, tensor, arguments) if part)})"
    # A dimension of 1 moves no element.
    sizes = [size for size in shape if size != 1]
    compared = f"{sizes} {[stride for size, stride in zip(shape, strides or ()) if size != 1]}"
    # To send a tensor flat, or to receive it so, is a common way to pack it.
    is_flat_transfer = kind in (hub.Kind.SEND, hub.Kind.RECV) and len(sizes) <= 1
    return hub.Words(name.encode(), text.encode(), dtype_name.encode(), compared.encode() if compares_shape and not is_flat_transfer else None)
