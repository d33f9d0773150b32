"""One rank of an all-reduce through ctypes. It takes a file for the unique id, and "wrong" to make rank 1 differ in its count."""

# want: the count differs\n +ranks 0,2 +all-reduce.*  @1 \(from ranks.py:\d+\)\n +rank 1 .*x 999\)  @1
import ctypes
import os
import sys
import time
from pathlib import Path

INT32, SUM, COPY_ANY, COUNT = 2, 0, 4, 1000


class UniqueId(ctypes.Structure):
    _fields_ = (("internal", ctypes.c_byte * 128),)


def check(result: int) -> None:
    if result != 0:
        sys.exit(f"a call gave {result}")


def share_id(nccl: ctypes.CDLL, rank: int, path: Path) -> UniqueId:
    if rank == 0:
        made, draft = UniqueId(), path.with_suffix(".draft")
        check(nccl.ncclGetUniqueId(ctypes.byref(made)))
        draft.write_bytes(bytes(made))
        draft.rename(path)
    while not path.exists():
        time.sleep(0.01)
    return UniqueId.from_buffer_copy(path.read_bytes())


def main() -> None:
    nccl, cuda = ctypes.CDLL("libnccl.so.2"), ctypes.CDLL("libcudart.so.12")
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    comm, buffer = ctypes.c_void_p(), ctypes.c_void_p()
    values = (ctypes.c_int32 * COUNT)(*[rank + 1] * COUNT)
    length = ctypes.c_size_t(ctypes.sizeof(values))
    count = ctypes.c_size_t(COUNT - (rank == 1 and sys.argv[-1] == "wrong"))

    check(cuda.cudaSetDevice(rank))
    check(nccl.ncclCommInitRank(ctypes.byref(comm), size, share_id(nccl, rank, Path(sys.argv[1])), rank))
    check(cuda.cudaMalloc(ctypes.byref(buffer), length))
    check(cuda.cudaMemcpy(buffer, values, length, COPY_ANY))
    check(nccl.ncclAllReduce(buffer, buffer, count, INT32, SUM, comm, None))  # @1
    check(cuda.cudaMemcpy(values, buffer, length, COPY_ANY))
    check(set(values) != {size * (size + 1) // 2})
    check(cuda.cudaFree(buffer))
    check(nccl.ncclCommDestroy(comm))
    sys.stdout.write(f"rank {rank} is right\n")


main()
