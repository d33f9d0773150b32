"""Wraps the few functions of torch.distributed that know what a backend is not told, or that hide a backend's work."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch._C import _distributed_c10d as c10d

from . import backends, creation, hub
from .group import Group
from .work import Work

Function = Callable[..., Any]

# The methods of ProcessGroup that return a work.
_LAUNCHERS = (
    *("allreduce", "allreduce_coalesced", "broadcast", "reduce", "gather", "gather_single", "gather_into_tensor", "scatter", "barrier"),
    *("allgather", "all_gather_single", "_allgather_base", "all_gather_single_coalesced", "allgather_into_tensor_coalesced"),
    *("reduce_scatter", "reduce_scatter_single", "_reduce_scatter_base", "reduce_scatter_single_coalesced", "reduce_scatter_tensor_coalesced"),
    *("alltoall", "all_to_all_single", "alltoall_base", "send", "recv", "_end_coalescing"),
)
# The methods of a backend that also have a short form, as in allreduce(tensor, op), with a tensor in place of a list or an op in place of options.
_WITH_SHORT_FORMS = ("allreduce", "broadcast", "reduce", "allgather", "gather", "scatter", "reduce_scatter")
_OF_SHORT_FORMS = (torch.Tensor, c10d.ReduceOp, c10d.ReduceOp.RedOpType)
# torch.distributed's names for c10d's ops, by how those start.
_OP_NAMES = {
    "allreduce": "all_reduce",
    "allgather": "all_gather",
    "alltoall": "all_to_all",
    "reduce_scatter": "reduce_scatter",
}


def _backend_of(process_group: Any) -> backends.ProcessGroupNCCL | None:
    """Returns None if the process group has no backend of the mock's."""
    cuda = torch.device("cuda")
    if not isinstance(process_group, c10d.ProcessGroup) or cuda not in process_group._device_types:
        return None
    backend = process_group._get_backend(cuda)
    backend = getattr(backend, "wrapped_pg", backend)
    return backend if isinstance(backend, backends.ProcessGroupNCCL) else None


def _group_of(process_group: Any) -> Group | None:
    backend = _backend_of(process_group)
    return backend.group if backend is not None else None


def report_cpu_tensor(op: str, group_name: str) -> None:
    """Names the mistake for which torch is about to raise "No backend type associated with device type cpu"."""
    group = _group_of(c10d._resolve_process_group(group_name))
    bare = op.removeprefix("c10d::").strip("_")
    name = next((known for start, known in _OP_NAMES.items() if bare.startswith(start)), bare)
    if group is not None and name != "monitored_barrier":
        hub.report_misuse(f'{name} on group "{group.name}" is given a CPU tensor, and nccl takes only CUDA ones', is_refusal=True)


def _announcing(new_group: Function) -> Function:
    """Has the hub check what new_group demands: that all ranks of the job call it, with the same ranks and in the same order."""
    signature = inspect.signature(new_group)

    @functools.wraps(new_group)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        given = signature.bind(*arguments, **options).arguments
        world = torch.distributed.distributed_c10d._get_default_group()
        ranks = range(world.size()) if given.get("ranks") is None else given["ranks"]
        listed = [int(rank) for rank in ranks]
        now = creation.Creation("new_group", listed, given.get("group_desc"), _group_of(world), bool(given.get("use_local_synchronization")))
        if now.world is not None and not now.is_local and not now.world.has_failed:
            # A group of one reads nothing from the store, so such groups may share a name. torch's new_subgroups(1, group) relies on that.
            terms = "one rank" if len(listed) == 1 else str(sorted(listed))
            now.world.announce(terms, now.words, waits=False)
        with creation.during(now):
            return new_group(*arguments, **options)

    return wrapper


def _describing_helper(create: Function) -> Function:
    """The helper makes the default group too. A library may call it for a group of its own."""

    @functools.wraps(create)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        now = creation.current()
        if now.function != "new_group":
            now = creation.Creation("init_process_group", description=options.get("group_desc"))
        with creation.during(now):
            return create(*arguments, **options)

    return wrapper


def _describing_split(split_group: Function) -> Function:
    def wrapper(self: Any, ranks: list[int], *arguments: Any, **options: Any) -> Any:
        with creation.during(creation.Creation("split_group", list(ranks), options.get("group_desc"))):
            backend = _backend_of(self)
            if backend is None or self.rank() in ranks:
                return split_group(self, ranks, *arguments, **options)
            # Before torch 2.16, c10d crashes when a Python backend's split leaves the rank out.
            backend.take_part_in_split()
            return None

    return wrapper


def _returning_own_work(launch: Function) -> Function:
    """c10d hands back a Python backend's work in a holder, which before torch 2.16 passes on only wait and get_future."""

    def wrapper(*arguments: Any, **options: Any) -> Any:
        vars(backends.last_launch).clear()
        held = launch(*arguments, **options)
        return vars(backends.last_launch).pop("work", held)

    wrapper.__name__ = launch.__name__
    wrapper.__doc__ = launch.__doc__
    return wrapper


def _with_short_forms(name: str) -> Function:
    """Returns a method for a program that calls a backend itself. c10d.Backend's own turns a short form into the full one."""
    in_full = getattr(backends.ProcessGroupNCCL, name)
    in_short = _returning_own_work(getattr(c10d.Backend, name))

    def wrapper(*arguments: Any, **options: Any) -> Any:
        is_short = any(isinstance(argument, _OF_SHORT_FORMS) for argument in (*arguments, *options.values()))
        return (in_short if is_short else in_full)(*arguments, **options)

    return wrapper


def _keeping_work(keep: Function) -> Function:
    """For a function of C++ that keeps its second argument, a work. Once Python has let go of a Work, a wait for it from C++ never ends."""

    def wrapper(first: Any, work: Any, *arguments: Any) -> Any:
        return keep(first, c10d._create_work_from_future(work.get_future()) if isinstance(work, Work) else work, *arguments)

    return wrapper


def install() -> None:
    """It is called once distributed_c10d has been imported."""
    module: Any = sys.modules["torch.distributed.distributed_c10d"]
    module._new_group_with_tag = _announcing(module._new_group_with_tag)
    module._new_process_group_helper = _describing_helper(module._new_process_group_helper)
    c10d.ProcessGroup.split_group = _describing_split(c10d.ProcessGroup.split_group)
    c10d.Reducer._set_forward_pass_work_handle = _keeping_work(c10d.Reducer._set_forward_pass_work_handle)
    c10d._register_work = _keeping_work(c10d._register_work)
    for name in _WITH_SHORT_FORMS:
        setattr(backends.ProcessGroupNCCL, name, _with_short_forms(name))
    for name in _LAUNCHERS:
        if hasattr(c10d.ProcessGroup, name):
            setattr(c10d.ProcessGroup, name, _returning_own_work(getattr(c10d.ProcessGroup, name)))
