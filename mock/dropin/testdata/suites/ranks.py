"""Two ranks on ctypes. As a script, it is one rank: ranks.py ID RANK COUNT."""

import ctypes
import subprocess
import sys

nccl = ctypes.CDLL("libnccl.so.2")
cuda = ctypes.CDLL("libcudart.so.13")
FLOAT, SUM = 7, 0


class UniqueId(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_ubyte * 128),)


def run_rank(unique_id: UniqueId, rank: int, count: int) -> None:
    """Gives up at an error, and then releases nothing."""
    comm, buffer = ctypes.c_void_p(), ctypes.c_void_p()
    cuda.cudaSetDevice(rank)
    nccl.ncclCommInitRank(ctypes.byref(comm), 2, unique_id, rank)
    cuda.cudaMalloc(ctypes.byref(buffer), ctypes.c_size_t(64))
    nccl.ncclAllReduce(buffer, buffer, ctypes.c_size_t(count), FLOAT, SUM, comm, None)
    if cuda.cudaStreamSynchronize(None) != 0:
        sys.exit(1)
    cuda.cudaFree(buffer)
    nccl.ncclCommDestroy(comm)


def sum_in_children(*counts: int) -> list[int]:
    """Returns their exit statuses."""
    unique_id = UniqueId()
    nccl.ncclGetUniqueId(ctypes.byref(unique_id))
    children = [subprocess.Popen([sys.executable, __file__, bytes(unique_id).hex(), str(rank), str(count)]) for rank, count in enumerate(counts)]
    return [child.wait() for child in children]


if __name__ == "__main__":
    run_rank(UniqueId.from_buffer_copy(bytes.fromhex(sys.argv[1])), int(sys.argv[2]), int(sys.argv[3]))
