"""CUDA and NCCL on ctypes. As a script, it is one rank of two: gpu.py FOLDER RANK COUNT."""

import ctypes
import subprocess
import sys
import time
from pathlib import Path

nccl = ctypes.CDLL("libnccl.so.2")
cuda = ctypes.CDLL("libcudart.so.13")
nccl.ncclGetLastError.restype = ctypes.c_char_p
FLOAT, SUM, ANY_DIRECTION = 7, 0, 4


class UniqueId(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_ubyte * 128),)


def check(result: int) -> None:
    if result != 0:
        raise RuntimeError(nccl.ncclGetLastError(None).decode())


def allocate(size: int) -> ctypes.c_void_p:
    buffer = ctypes.c_void_p()
    check(cuda.cudaMalloc(ctypes.byref(buffer), ctypes.c_size_t(size)))
    return buffer


def free_twice() -> None:
    """Ignores the error."""
    stream = ctypes.c_void_p()
    cuda.cudaStreamCreate(ctypes.byref(stream))
    cuda.cudaStreamDestroy(stream)
    cuda.cudaStreamDestroy(stream)


def join(folder: Path, rank: int, size: int) -> ctypes.c_void_p:
    unique_id, comm = UniqueId(), ctypes.c_void_p()
    if rank == 0:
        check(nccl.ncclGetUniqueId(ctypes.byref(unique_id)))
        (folder / "new").write_bytes(bytes(unique_id))
        (folder / "new").rename(folder / "id")
    while not (folder / "id").exists():
        time.sleep(0.01)
    check(cuda.cudaSetDevice(rank))
    check(nccl.ncclCommInitRank(ctypes.byref(comm), size, UniqueId.from_buffer_copy((folder / "id").read_bytes()), rank))
    return comm


def sum_ones(comm: ctypes.c_void_p, count: int) -> list[float]:
    values, buffer = (ctypes.c_float * count)(*[1] * count), allocate(4 * count)
    check(cuda.cudaMemcpy(buffer, values, ctypes.c_size_t(4 * count), ANY_DIRECTION))
    check(nccl.ncclAllReduce(buffer, buffer, ctypes.c_size_t(count), FLOAT, SUM, comm, None))
    check(cuda.cudaStreamSynchronize(None))
    check(cuda.cudaMemcpy(values, buffer, ctypes.c_size_t(4 * count), ANY_DIRECTION))
    check(cuda.cudaFree(buffer))
    return list(values)


def sum_in_children(folder: Path, *counts: int) -> list[int]:
    """Returns their exit statuses."""
    commands = [[sys.executable, __file__, str(folder), str(rank), str(count)] for rank, count in enumerate(counts)]
    children = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for command in commands]
    return [child.wait() for child in children]


if __name__ == "__main__":
    communicator = join(Path(sys.argv[1]), int(sys.argv[2]), 2)
    sum_ones(communicator, int(sys.argv[3]))
    check(nccl.ncclCommDestroy(communicator))
