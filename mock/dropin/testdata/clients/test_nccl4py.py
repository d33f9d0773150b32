"""Correct uses of nccl4py, cuda.core and cuda.bindings, with a thread for each of two ranks."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nccl.core as nccl
import numpy as np
import pytest
from cuda.bindings import driver, runtime
from cuda.core import Device, DeviceMemoryResource, EventOptions, StreamOptions, system

RANKS = 2


def check(result):
    """Returns what follows the status in the result of a function of cuda.bindings."""
    status, *values = result
    assert int(status) == 0, status
    return values[0] if values else None


class Array:
    """An array of float32 on the current GPU, in NCCL's own memory unless a buffer is given."""

    def __init__(self, values, stream, buffer=None):
        values = np.array(values, np.float32)
        self.stream = stream
        self.count = values.size
        self.buffer = buffer or nccl.mem_alloc(values.nbytes)
        self.__cuda_array_interface__ = {"version": 3, "shape": values.shape, "typestr": "<f4", "data": (int(self.buffer.handle), False)}
        check(driver.cuMemcpyHtoDAsync(int(self.buffer.handle), values, values.nbytes, stream.handle))

    def read(self):
        values = np.empty(self.count, np.float32)
        check(driver.cuMemcpyDtoHAsync(values, int(self.buffer.handle), values.nbytes, self.stream.handle))
        self.stream.sync()
        return values.tolist()


def on_each_rank(work):
    """Calls work(comm, stream) on every rank, and returns the results."""
    unique_id = nccl.get_unique_id()

    def run(rank):
        device = Device(rank)
        device.set_current()
        stream = device.create_stream(options=StreamOptions(priority=-1))
        comm = nccl.Communicator.init(RANKS, rank, unique_id)
        try:
            result = work(comm, stream)
        except BaseException:
            comm.abort()
            raise
        comm.finalize()
        comm.destroy()
        stream.close()
        return result

    with ThreadPoolExecutor(RANKS) as threads:
        return list(threads.map(run, range(RANKS)))


def test_the_library_in_use_is_the_mocks():
    assert "site-packages" not in str(nccl.get_version().libnccl.path)
    assert "site-packages/nvidia/nccl" not in Path("/proc/self/maps").read_text()


def test_every_package_sees_the_same_gpus():
    devices = Device.get_all_devices()
    assert len(devices) == system.get_num_devices() == check(runtime.cudaGetDeviceCount())
    for device in devices:
        properties = check(runtime.cudaGetDeviceProperties(device.device_id))
        assert properties.name.decode() == device.name == device.to_system_device().name
        assert (properties.major, properties.minor) == tuple(device.compute_capability)
    assert devices[0].can_access_peer(devices[1])


# Rank 0 gives [1, 2] and rank 1 gives [10, 20]. What a rank does not receive stays 0.
@pytest.mark.parametrize(
    ("call", "arguments", "want"),
    [
        ("allreduce", [nccl.SUM], [[11, 22], [11, 22]]),
        ("reduce", [nccl.MAX, 1], [[0, 0], [10, 20]]),
        ("broadcast", [0], [[1, 2], [1, 2]]),
        ("allgather", [], [[1, 2, 10, 20], [1, 2, 10, 20]]),
        ("reduce_scatter", [nccl.PROD], [[10], [40]]),
        ("alltoall", [], [[1, 10], [2, 20]]),
        ("gather", [0], [[1, 2, 10, 20], [0, 0, 0, 0]]),
        ("scatter", [1], [[10], [20]]),
    ],
)
def test_collective(call, arguments, want):
    def work(comm, stream):
        given = Array(np.array([1, 2]) * 10**comm.rank, stream)
        received = Array(np.zeros(len(want[0])), stream)
        getattr(comm, call)(given, received, *arguments, stream=stream)
        return received.read()

    assert on_each_rank(work) == want


def test_transfers_in_pool_memory():
    def work(comm, stream):
        pool = DeviceMemoryResource(comm.rank, {"max_size": 1 << 25})
        given = Array([comm.rank + 1], stream, pool.allocate(4, stream=stream))
        received = Array([0], stream, comm.device.allocate(4, stream=stream))
        with nccl.group():
            comm.send(given, 1 - comm.rank, stream=stream)
            comm.recv(received, 1 - comm.rank, stream=stream)
        return received.read()

    assert on_each_rank(work) == [[2], [1]]


def test_pre_mul_sum_in_a_window():
    def work(comm, stream):
        data = Array(np.ones(1024), stream)
        comm.register_window(data, nccl.WindowFlag.COLL_SYMMETRIC)
        comm.allreduce(data, data, comm.create_pre_mul_sum(comm.rank + 2.0, nccl.FLOAT32), stream=stream)
        result = data.read()[-1]
        comm.close_all_resources()
        return result

    assert on_each_rank(work) == [5, 5]


def test_a_communicator_has_properties():
    assert on_each_rank(lambda comm, _: (comm.cuda_dev, comm.device_api_support)) == [(0, False), (1, False)]


def test_split_and_shrink():
    def work(comm, stream):
        reverse = comm.split(0, key=-comm.rank)
        data = Array([comm.rank + 1], stream)
        reverse.broadcast(data, data, 0, stream=stream)
        result = data.read()
        reverse.destroy()
        if comm.rank == 0:
            alone = comm.shrink([1])
            result.append(alone.nranks)
            alone.destroy()
        return result

    assert on_each_rank(work) == [[2, 1], [2]]


def test_a_graph_with_a_callback_is_replayed():
    def work(comm, stream):
        data = Array([comm.rank + 1], stream)
        calls = []
        builder = stream.create_graph_builder().begin_building()
        comm.allreduce(data, data, nccl.SUM, stream=builder.stream)
        builder.callback(lambda: calls.append(None))
        graph = builder.end_building().complete()
        for _ in range(3):
            graph.launch(stream)
        result = data.read()
        graph.close()
        builder.close()
        return result, len(calls)

    assert on_each_rank(work) == [([12], 3), ([12], 3)]


def test_an_event_orders_two_streams():
    def work(comm, stream):
        data = Array([comm.rank + 1], stream)
        side = comm.device.create_stream()
        start = stream.record(options=EventOptions(timing_enabled=True))
        side.wait(start)
        comm.allreduce(data, data, nccl.SUM, stream=side)
        end = side.record(options=EventOptions(timing_enabled=True))
        stream.wait(end)
        result = data.read()
        assert end - start >= 0
        return result

    assert on_each_rank(work) == [[3], [3]]


def test_a_callback_for_the_log_is_accepted():
    cuda = ctypes.CDLL("libcuda.so.1")
    callback = ctypes.CFUNCTYPE(None)(lambda: None)
    handle = ctypes.c_void_p()
    assert cuda.cuLogsRegisterCallback(callback, None, ctypes.byref(handle)) == 0
    assert cuda.cuLogsUnregisterCallback(handle) == 0
    assert cuda.cuLogsUnregisterCallback(None) == driver.CUresult.CUDA_ERROR_INVALID_VALUE


def test_the_runtime_shares_memory_with_the_driver():
    check(runtime.cudaSetDevice(1))
    pointer = check(runtime.cudaMalloc(4))
    check(runtime.cudaMemset(pointer, 1, 4))
    value = ctypes.c_uint32()
    check(driver.cuMemcpyDtoH(ctypes.addressof(value), pointer, 4))
    check(runtime.cudaFree(pointer))
    assert value.value == 0x01010101
