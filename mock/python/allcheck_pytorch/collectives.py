"""The collectives and transfers of c10d's Backend, as calls of NCCL's. They raise for bad arguments as ProcessGroupNCCL does."""

from __future__ import annotations

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import torch
from torch._C import _distributed_c10d as c10d

from .calls import Call, Tensor, reduction
from .hub import Kind
from .work import Work

# What every kind of c10d's options has by default.
_DEFAULTS = SimpleNamespace(asyncOp=True, rootRank=0, reduceOp=c10d.ReduceOp(c10d.ReduceOp.SUM), device_ids=())


def _only(tensors: Sequence[Any]) -> Any:
    if len(tensors) != 1:
        raise RuntimeError("Expecting one tensor only but got multiple. You are probably using multiple devices under one thread.")
    return tensors[0]


def _check_like(model: Tensor, tensors: Sequence[Tensor], size: int) -> None:
    """Checks a list that has a tensor for each rank."""
    if len(tensors) != size:
        raise ValueError(f"the list must have a tensor for each of the group's {size} ranks, and has {len(tensors)}")
    if any(tensor.dtype != model.dtype for tensor in tensors):
        raise TypeError("all tensors must have the same type")


def _check_gathered(output: Tensor, tensor: Tensor, size: int) -> None:
    """Checks an output that has a block for each rank."""
    if output.dtype != tensor.dtype:
        raise TypeError("output tensor must have the same type as input tensor")
    if output.numel() != tensor.numel() * size:
        raise ValueError("output tensor size must be equal to world_size times input tensor size")


def _check_scattered(output: Tensor, tensor: Tensor, size: int) -> None:
    """Checks an input that has a block for each rank."""
    if output.dtype != tensor.dtype:
        raise TypeError("input tensor must be the same type as the output tensor.")
    if tensor.numel() != output.numel() * size:
        raise ValueError("input tensor must be the same size as output size times world size")


def _are_even(tensors: Sequence[Tensor]) -> bool:
    return all(tensor.shape == tensors[0].shape for tensor in tensors)


def _split(tensor: Tensor, sizes: Sequence[int], ranks: int) -> Sequence[Tensor]:
    if not sizes and len(tensor) % ranks != 0:
        raise RuntimeError("Tensor's dim 0 does not divide equally across group size")
    if sizes and len(sizes) != ranks:
        raise RuntimeError("Number of tensor splits not equal to group size")
    if sizes and sum(sizes) != len(tensor):
        raise RuntimeError("Split sizes doesn't match total dim 0 size")
    parts: Sequence[Tensor] = tensor.detach().split(list(sizes) or [len(tensor) // ranks] * ranks)
    return parts


class Collectives(c10d.Backend):
    """A subclass supplies the three methods that come first."""

    def submit(self, calls: list[Call], result: list[Tensor], is_async: bool, peer: int | None = None) -> Work | None:
        """Launches the calls, or keeps them for the end of a batch. The peer is that of a send or a recv."""
        raise NotImplementedError

    def job_rank(self, rank: int) -> int:
        raise NotImplementedError

    def barrier_device(self, opts: Any) -> int:
        raise NotImplementedError

    def _root(self, opts: Any) -> int:
        if not 0 <= opts.rootRank < self.size():
            raise ValueError(f"invalid root rank: {opts.rootRank}")
        return int(opts.rootRank)

    def _broadcast(self, name: str, tensor: Tensor, root: int) -> Call:
        inputs, outputs = ([tensor], []) if root == self.rank() else ([], [tensor])
        return Call(Kind.BROADCAST, name, f"src={self.job_rank(root)}", tensor, inputs, outputs, is_in_place=True, root_or_peer=root)

    def _transfer(self, kind: Kind, name: str, tensor: Tensor, peer: int) -> Call:
        if not 0 <= peer < self.size():
            raise ValueError(f"invalid peer rank: {peer}")
        inputs, outputs, role = ([tensor], [], "dst") if kind == Kind.SEND else ([], [tensor], "src")
        return Call(kind, name, f"{role}={self.job_rank(peer)}", tensor, inputs, outputs, root_or_peer=peer, compares_shape=name in ("send", "recv"))

    def allreduce(self, tensors: list[Tensor], opts: Any = _DEFAULTS) -> Work | None:
        return self.allreduce_coalesced([_only(tensors)], opts)

    def allreduce_coalesced(self, tensors: list[Tensor], opts: Any = _DEFAULTS) -> Work | None:
        calls = [
            Call(Kind.ALL_REDUCE, "all_reduce", "", tensor, [tensor], [tensor], is_in_place=True, reduction=reduction(opts.reduceOp, tensor.dtype))
            for tensor in tensors
        ]
        return self.submit(calls, tensors, opts.asyncOp)

    def allreduce_sparse(self, tensors: list[Tensor], opts: Any) -> Work | None:
        raise RuntimeError("NCCL does not support all_reduce with sparse tensors. Please use dense tensors instead.")

    def broadcast(self, tensors: list[Tensor], opts: Any = _DEFAULTS) -> Work | None:
        return self.submit([self._broadcast("broadcast", _only(tensors), self._root(opts))], tensors, opts.asyncOp)

    def reduce(self, tensors: list[Tensor], opts: Any = _DEFAULTS) -> Work | None:
        tensor, root = _only(tensors), self._root(opts)
        outputs = tensors if root == self.rank() else []
        how = reduction(opts.reduceOp, tensor.dtype)
        call = Call(Kind.REDUCE, "reduce", f"dst={self.job_rank(root)}", tensor, tensors, outputs, is_in_place=True, reduction=how, root_or_peer=root)
        return self.submit([call], tensors, opts.asyncOp)

    def allgather(self, output_lists: list[list[Tensor]], inputs: list[Tensor], opts: Any = _DEFAULTS) -> Work | None:
        outputs, tensor = _only(output_lists), _only(inputs)
        _check_like(tensor, outputs, self.size())
        if outputs[self.rank()].numel() != tensor.numel():
            raise RuntimeError("Input tensor must have the same size as the output tensor for its rank")
        calls = [Call(Kind.ALL_GATHER, "all_gather", "", tensor, [tensor], outputs, is_raw=False)]
        if not _are_even(outputs):
            calls = [
                Call(
                    Kind.BROADCAST,
                    "all_gather",
                    f"the part of rank {self.job_rank(root)}",
                    output,
                    inputs if root == self.rank() else [],
                    [output],
                    is_raw=False,
                    root_or_peer=root,
                )
                for root, output in enumerate(outputs)
            ]
        return self.submit(calls, outputs, opts.asyncOp)

    def all_gather_single(self, output: Tensor, tensor: Tensor, opts: Any = _DEFAULTS) -> Work | None:
        return self.all_gather_single_coalesced([output], [tensor], opts)

    def all_gather_single_coalesced(self, outputs: list[Tensor], inputs: list[Tensor], opts: Any = _DEFAULTS) -> Work | None:
        calls = []
        for output, tensor in zip(outputs, inputs):
            _check_gathered(output, tensor, self.size())
            calls.append(Call(Kind.ALL_GATHER, "all_gather_into_tensor", "", tensor, [tensor], [output]))
        return self.submit(calls, outputs, opts.asyncOp)

    def reduce_scatter(self, outputs: list[Tensor], input_lists: list[list[Tensor]], opts: Any = _DEFAULTS) -> Work | None:
        output, inputs = _only(outputs), _only(input_lists)
        _check_like(output, inputs, self.size())
        if inputs[self.rank()].numel() != output.numel():
            raise RuntimeError("Output tensor must have the same size as the input tensor for its rank")
        how = reduction(opts.reduceOp, output.dtype)
        calls = [Call(Kind.REDUCE_SCATTER, "reduce_scatter", "", output, inputs, outputs, is_raw=False, reduction=how)]
        if not _are_even(inputs):
            calls = [
                Call(
                    Kind.REDUCE,
                    "reduce_scatter",
                    f"the part of rank {self.job_rank(root)}",
                    part,
                    [part],
                    outputs if root == self.rank() else [],
                    is_raw=False,
                    reduction=how,
                    root_or_peer=root,
                )
                for root, part in enumerate(inputs)
            ]
        return self.submit(calls, outputs, opts.asyncOp)

    def reduce_scatter_single(self, output: Tensor, tensor: Tensor, opts: Any = _DEFAULTS) -> Work | None:
        return self.reduce_scatter_single_coalesced([output], [tensor], opts)

    def reduce_scatter_single_coalesced(self, outputs: list[Tensor], inputs: list[Tensor], opts: Any = _DEFAULTS) -> Work | None:
        calls = []
        for output, tensor in zip(outputs, inputs):
            _check_scattered(output, tensor, self.size())
            how = reduction(opts.reduceOp, output.dtype)
            calls.append(Call(Kind.REDUCE_SCATTER, "reduce_scatter_tensor", "", output, [tensor], [output], reduction=how))
        return self.submit(calls, outputs, opts.asyncOp)

    def _gather(self, name: str, outputs: list[Tensor], tensor: Tensor, opts: Any) -> Work | None:
        root = self._root(opts)
        return self.submit(
            [Call(Kind.GATHER, name, f"dst={self.job_rank(root)}", tensor, [tensor], outputs, root_or_peer=root)], outputs, opts.asyncOp
        )

    def gather(self, output_lists: list[list[Tensor]], inputs: list[Tensor], opts: Any = _DEFAULTS) -> Work | None:
        tensor = _only(inputs)
        outputs = self._list_of_root(output_lists, tensor, opts)
        return self._gather("gather", outputs, tensor, opts)

    def gather_single(self, output: Tensor, tensor: Tensor, opts: Any = _DEFAULTS) -> Work | None:
        is_root = self._root(opts) == self.rank()
        if is_root:
            _check_gathered(output, tensor, self.size())
        return self._gather("gather_single", [output] if is_root else [], tensor, opts)

    gather_into_tensor = gather_single

    def scatter(self, outputs: list[Tensor], input_lists: list[list[Tensor]], opts: Any = _DEFAULTS) -> Work | None:
        tensor, root = _only(outputs), self._root(opts)
        inputs = self._list_of_root(input_lists, tensor, opts)
        call = Call(Kind.SCATTER, "scatter", f"src={self.job_rank(root)}", tensor, inputs, outputs, root_or_peer=root)
        return self.submit([call], outputs, opts.asyncOp)

    def _list_of_root(self, lists: list[list[Tensor]], model: Tensor, opts: Any) -> list[Tensor]:
        """Returns the tensors of a gather or a scatter that only its root has."""
        if self._root(opts) != self.rank():
            return []
        tensors: list[Tensor] = _only(lists)
        _check_like(model, tensors, self.size())
        for index, tensor in enumerate(tensors):
            if tensor.shape != model.shape:
                raise ValueError(f"invalid tensor size at index {index} (expected {tuple(model.shape)}, got {tuple(tensor.shape)})")
        return tensors

    def _all_to_all(self, name: str, outputs: Sequence[Tensor], inputs: Sequence[Tensor]) -> list[Call]:
        _check_like(inputs[0], inputs, self.size())
        _check_like(inputs[0], outputs, self.size())
        sends = [self._transfer(Kind.SEND, name, tensor, peer) for peer, tensor in enumerate(inputs)]
        return sends + [self._transfer(Kind.RECV, name, tensor, peer) for peer, tensor in enumerate(outputs)]

    def alltoall(self, outputs: list[Tensor], inputs: list[Tensor], opts: Any = _DEFAULTS) -> Work | None:
        return self.submit(self._all_to_all("all_to_all", outputs, inputs), outputs, opts.asyncOp)

    def all_to_all_single(
        self, output: Tensor, tensor: Tensor, output_sizes: list[int], input_sizes: list[int], opts: Any = _DEFAULTS
    ) -> Work | None:
        if not output.is_contiguous() or not tensor.is_contiguous():
            raise ValueError("Tensors must be contiguous")
        calls = self._all_to_all("all_to_all_single", _split(output, output_sizes, self.size()), _split(tensor, input_sizes, self.size()))
        calls[0].whole = tensor
        return self.submit(calls, [output], opts.asyncOp)

    def send(self, tensors: list[Tensor], peer: int, tag: int) -> Work | None:
        return self.submit([self._transfer(Kind.SEND, "send", _only(tensors), peer)], tensors, is_async=True, peer=peer)

    def recv(self, tensors: list[Tensor], peer: int, tag: int) -> Work | None:
        return self.submit([self._transfer(Kind.RECV, "recv", _only(tensors), peer)], tensors, is_async=True, peer=peer)

    def recv_anysource(self, tensors: list[Tensor], tag: int) -> Work | None:
        raise NotImplementedError("ProcessGroupNCCL does not support recvAnysource")

    def barrier(self, opts: Any = _DEFAULTS) -> Work | None:
        nothing = torch.empty(0, dtype=torch.float32, device=torch.device("cuda", self.barrier_device(opts)))
        return self.submit([Call(Kind.BARRIER, "barrier", "", nothing)], [], opts.asyncOp)
