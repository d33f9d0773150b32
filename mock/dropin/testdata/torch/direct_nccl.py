"""Gives tensors to NCCL itself, beside torch.distributed, as vLLM does."""

import ctypes

import torch
import torch.distributed as dist
from cases import case, main, ones

FLOAT32, SUM = 7, 0


class UniqueId(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_ubyte * 128),)


@case
def tensors_are_given_to_nccl(rank, size, wrong):
    nccl, unique, comm = ctypes.CDLL("libnccl.so.2"), UniqueId(), ctypes.c_void_p()
    assert nccl.ncclGetUniqueId(ctypes.byref(unique)) == 0
    shared = [bytes(unique)]
    dist.broadcast_object_list(shared)
    assert nccl.ncclCommInitRank(ctypes.byref(comm), size, UniqueId.from_buffer_copy(shared[0]), rank) == 0

    def all_reduce(x):
        pointer, stream = ctypes.c_void_p(x.data_ptr()), ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        assert nccl.ncclAllReduce(pointer, pointer, ctypes.c_size_t(x.numel()), FLOAT32, SUM, comm, stream) == 0

    kept = ones(8)
    dist.all_reduce(kept)
    all_reduce(kept[4 - (wrong and rank) :])
    assert (kept + 1).tolist() == [3] * 4 + [5] * 4
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            x = ones(100_000)
            all_reduce(x)
            assert x.sum().item() == 200_000
        all_reduce(ones(1))
    assert nccl.ncclCommDestroy(comm) == 0
    globals()["kept"] = kept  # memory that is still lent at the exit is no leak


main()
