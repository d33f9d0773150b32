"""The classes that torch._C has for NCCL. They differ in when they make their communicators, as torch's own do."""

from __future__ import annotations

import copy
import datetime
import threading
import uuid
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch._C import _distributed_c10d as c10d

from . import creation, cuda, hub, profiling, sites
from .calls import Call, Tensor
from .collectives import Collectives
from .group import Group
from .options import DEFAULT_TIMEOUT, NCCLConfig, Options
from .refusals import refusing
from .work import Work

_ADDRESS_KEY = "allcheck/address"

# c10d may call a backend that Python has let go of.
_all_backends: list[ProcessGroupNCCL] = []
# Its attribute "work" is the last that the thread has launched.
last_launch = threading.local()


@dataclass
class _Batch:
    calls: list[Call] = field(default_factory=list)
    is_async: bool = False


class ProcessGroupNCCL(Collectives):
    """torch's first backend for NCCL. It makes a communicator for each device when a call first needs that, unless it is bound
    to a device, and until then one for each pair of ranks that sends outside a batch."""

    NCCL_CTA_POLICY_DEFAULT, NCCL_CTA_POLICY_EFFICIENCY, NCCL_CTA_POLICY_ZERO = range(3)
    supports_coalescing = supports_splitting = supports_shrinking = True

    def __init__(self, store: Any, rank: int, size: int, options: Any = None, *, timeout: Any = DEFAULT_TIMEOUT, group: Group | None = None) -> None:
        super().__init__(rank, size)
        if cuda.device_count() == 0:
            raise ValueError("ProcessGroupNCCL is only supported with GPUs, no GPUs found!")
        if not isinstance(options, Options):
            timeout = options if isinstance(options, datetime.timedelta) else timeout
            options = Options()
            options._timeout = timeout
        self._options: Options = options
        # The program may give the same options to its next group.
        self._job_ranks = list(options.global_ranks_in_group)
        self._eager_device: int | None = None
        self._batch: _Batch | None = None
        self._splits = 0
        self._address = ""
        self.group = group or self._create_group(store)
        self.uid = len(_all_backends)
        _all_backends.append(self)

    def _create_group(self, store: Any) -> Group:
        now = creation.current()
        name = now.group_name(self._options.group_name, self._job_ranks)
        if self._options.split_from is not None:
            self._options.split_from.take_part_in_split()
        if now.world is not None:
            return now.world.new_subgroup(name, self._options._timeout, self._job_ranks, now.words)
        self._address = _agree_on_address(store, self.rank())
        return Group.join(name, self._options._timeout, self._address, self.rank(), self.size(), self.job_rank(self.rank()))

    def job_rank(self, rank: int) -> int:
        return self._job_ranks[rank] if self._job_ranks else rank

    def _has_pair_communicators(self) -> bool:
        return self._eager_device is None

    def _expected_device(self) -> int | None:
        """Returns the one device that it takes tensors on, if there is such a one."""
        return self._eager_device

    def barrier_device(self, opts: Any) -> int:
        known = [*opts.device_ids, self._expected_device(), *self.group.devices]
        return next((device for device in known if device is not None), self.job_rank(self.rank()) % cuda.device_count())

    def submit(self, calls: list[Call], result: list[Tensor], is_async: bool, peer: int | None = None) -> Work | None:
        if not calls:
            raise ValueError("Tensor list must be nonempty")
        site = sites.site()
        first = self._batch.calls[0] if self._batch and self._batch.calls else calls[0]
        for call in calls:
            call.site = site
            call.name_object_collective()
            self._check_tensors(call, first.tensor.device)
        profiling.record(calls, self.rank())
        if self._batch is not None:
            self._batch.calls += calls
            self._batch.is_async = is_async
            return None
        return self._launch(calls, result, is_async, peer if self._has_pair_communicators() else None)

    def _launch(self, calls: list[Call], result: list[Tensor], is_async: bool, peer: int | None) -> Work | None:
        work = self.group.launch(calls, result, is_async, peer)
        if is_async:
            last_launch.work = work
            return work
        if calls[0].kind == hub.Kind.BARRIER or self.group.has_blocking_wait:
            work.wait()
        return None

    def _check_tensors(self, call: Call, device: Any) -> None:
        expected = self._expected_device()
        for tensor in (call.tensor, *call.inputs, *call.outputs):
            if not tensor.is_cuda or tensor.layout != torch.strided:
                raise ValueError("Tensors must be CUDA and dense")
            # torch copies to and from the lists of these two, which may therefore be anywhere.
            if not call.is_raw:
                tensor = call.tensor if call.kind in (hub.Kind.ALL_GATHER, hub.Kind.REDUCE_SCATTER) else tensor
            elif not tensor.is_contiguous():
                _check_dense(tensor, is_transfer=call.name in ("send", "recv"))
            if tensor.device != device or expected not in (None, tensor.device.index):
                wanted = device if tensor.device != device else f"cuda:{expected}, to which device_id or LOCAL_RANK has bound the group"
                problem = f'{call.text} on group "{self.group.name}" is given a tensor on the wrong device: {tensor.device}, and not {wanted}'
                raise torch._C._DistBackendError(hub.report_misuse(problem, is_refusal=True))

    def start_coalescing(self) -> None:
        self._batch = _Batch()

    def end_coalescing(self) -> Work | None:
        batch, self._batch = self._batch, None
        return self._launch(batch.calls, [], batch.is_async, None) if batch and batch.calls else None

    def eager_connect_single_device(self, device: Any) -> None:
        self._eager_device = device.index
        now = creation.current()
        self.group.connect(device.index, None, now.function, now.words.text.decode())

    def take_part_in_split(self) -> None:
        """ncclCommSplit waits for all the parent's ranks."""
        now = creation.current()
        self._splits += 1
        if not now.is_local:
            self.group.announce("split", now.words, waits=True)

    def perform_nocolor_split(self, device: Any) -> None:
        self.take_part_in_split()

    def split(self, store: Any, ranks: Sequence[int], options: Any) -> ProcessGroupNCCL | None:
        self.take_part_in_split()
        if self.rank() not in ranks:
            return None
        now = creation.current()
        own_options = self._options_for(ranks, options)
        name = now.group_name(own_options.group_name, own_options.global_ranks_in_group)
        return self._child(ranks, own_options, self.group.new_subgroup(name, own_options._timeout, ranks, now.words))

    def shrink(self, excluded: Sequence[int], flags: int = 0, options: Any = None) -> ProcessGroupNCCL:
        """The ranks that are left form a group of their own, which needs nothing of this one."""
        ranks = [rank for rank in range(self.size()) if rank not in excluded]
        own_options = self._options_for(ranks, options or self._options)
        name = creation.Creation(description="shrunk").group_name("", own_options.global_ranks_in_group)
        address = f"{job_address()}/{self.group.name}/{name}"
        group = Group.join(name, own_options._timeout, address, ranks.index(self.rank()), len(ranks), self.job_rank(self.rank()))
        if flags:
            self.group.abort()
        return self._child(ranks, own_options, group)

    def _options_for(self, ranks: Sequence[int], given: Any) -> Options:
        options: Options = copy.copy(given if isinstance(given, Options) else self._options)
        options._timeout, options.group_name = given._timeout, given.group_name
        options.global_ranks_in_group = [self.job_rank(rank) for rank in ranks]
        options.split_from = None
        return options

    def _child(self, ranks: Sequence[int], options: Options, group: Group) -> ProcessGroupNCCL:
        child = type(self)(None, list(ranks).index(self.rank()), len(ranks), options, group=group)
        if self._expected_device() is not None:
            child.eager_connect_single_device(torch.device("cuda", self._expected_device()))
        return child

    def shutdown(self) -> None:
        self.group.destroy()

    def abort(self) -> None:
        self.group.abort()

    def getBackendName(self) -> str:
        return "nccl"

    @property
    def options(self) -> Options:
        return self._options

    def set_timeout(self, timeout: datetime.timedelta) -> None:
        self._options._timeout = timeout

    _set_default_timeout = set_timeout

    def get_error(self) -> Any:
        return c10d.ErrorType.COMM_ERROR if self.group.has_failed else c10d.ErrorType.SUCCESS

    def comm_split_count(self) -> int:
        return self._splits

    def _is_initialized(self) -> bool:
        return bool(self.group.devices) and not self.group.is_released

    def _wait_for_pending_works(self) -> None:
        self.group.finish_calls()

    def _get_sequence_number_for_group(self) -> int:
        return self.group.sequence_number

    def _set_sequence_number_for_group(self) -> None:
        """It starts at 0."""

    def _enable_collectives_timing(self) -> None:
        """Every work is timed."""

    def _set_enable_nan_check(self, is_enabled: bool) -> None:
        """The mock makes no such check."""

    @staticmethod
    def get_runtime_nccl_version() -> tuple[int, int, int]:
        return cuda.NCCL_VERSION

    get_build_nccl_version = get_runtime_nccl_version
    _comm_ptr = refusing("the communicator of a process group, for direct calls of NCCL")
    register_mem_pool = deregister_mem_pool = refusing("a memory pool of PyTorch's")


class ProcessGroupNCCL2(ProcessGroupNCCL):
    """What "nccl" means from torch 2.15. It has one communicator, which it makes as soon as it knows its device."""

    def __init__(self, store: Any, rank: int, size: int, options: Any = None, device: Any = None, **others: Any) -> None:
        super().__init__(store, rank, size, options, **others)
        if device is not None:
            self.eager_connect_single_device(device)

    def eager_connect_single_device(self, device: Any) -> None:
        if self._options.lazy_init:
            self._eager_device = device.index
        else:
            super().eager_connect_single_device(device)

    def _has_pair_communicators(self) -> bool:
        return False

    def _expected_device(self) -> int | None:
        return next(iter(self.group.devices), self._eager_device)


class ProcessGroupNCCLLazy(ProcessGroupNCCL2):
    """The backend "nccl-lazy", whose sends outside a batch always use a communicator of their pair's."""

    def _has_pair_communicators(self) -> bool:
        return True


def _agree_on_address(store: Any, rank: int) -> str:
    """Whichever rank comes first chooses it. One that an earlier group has left in the store serves as well."""
    address = uuid.uuid4().hex
    try:
        return str(store.compare_set(_ADDRESS_KEY, "", address).decode())
    except RuntimeError:  # ProcessGroupNCCL needs only set and get, so a store that is written in Python may have no more
        if rank == 0:
            store.set(_ADDRESS_KEY, address)
        return str(store.get(_ADDRESS_KEY).decode())


def job_address() -> str:
    """Returns what all the ranks of the job, and no others, know it by."""
    return next((backend._address for backend in reversed(_all_backends) if backend._address and not backend._job_ranks), "")


def _check_dense(tensor: Tensor, is_transfer: bool) -> None:
    is_channels_last = any(tensor.is_contiguous(memory_format=order) for order in (torch.channels_last, torch.channels_last_3d))
    if is_transfer and not torch.ops.aten.is_non_overlapping_and_dense(tensor):
        raise ValueError("Tensors for P2P must be non-overlapping and dense")
    if not is_transfer and not is_channels_last:
        raise ValueError("Tensors must be contiguous")


def _hash_tensors(tensors: Sequence[Tensor]) -> int:
    """torch logs this of each object that it sends, under TORCH_DISTRIBUTED_DEBUG=DETAIL. Its own would call the CUDA runtime."""
    return zlib.crc32(b"".join(bytes(tensor.cpu().flatten().view(torch.uint8).tolist()) for tensor in tensors))


def install() -> None:
    """It is called before torch.distributed looks for these."""
    ProcessGroupNCCL.Options = Options
    ProcessGroupNCCL.NCCLConfig = NCCLConfig
    has_only_the_second = torch.__version__ >= "2.16"
    c10d.ProcessGroupNCCL = ProcessGroupNCCL2 if has_only_the_second else ProcessGroupNCCL
    c10d.ProcessGroupNCCL2 = ProcessGroupNCCL2
    c10d.ProcessGroupNCCLLazy = ProcessGroupNCCLLazy
    c10d._hash_tensors = _hash_tensors
    c10d._DEFAULT_PG_NCCL_TIMEOUT = DEFAULT_TIMEOUT
    c10d._is_nccl_symmem_available = c10d._is_nvshmem_available = lambda: False
