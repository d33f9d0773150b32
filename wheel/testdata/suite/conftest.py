import ctypes
import os

import pytest


def count_gpus() -> int:
    count = ctypes.c_int()
    try:
        ctypes.CDLL("libcuda.so.1").cuInit(0)
        ctypes.CDLL("libcuda.so.1").cuDeviceGetCount(ctypes.byref(count))
    except OSError:
        return 0
    return count.value


# As with torch, what counts is what there was when the conftest was imported.
GPUS = count_gpus()


def pytest_addoption(parser):
    parser.addoption("--colour", default="none")


def pytest_sessionstart():
    if "MISTAKE_OF_NO_TEST" in os.environ:
        import gpu

        gpu.free_twice()


@pytest.fixture
def comm(rank, world_size, shared_tmp_path):
    import gpu

    comm = gpu.join(shared_tmp_path, rank, world_size)
    yield comm
    gpu.nccl.ncclCommDestroy(comm)
