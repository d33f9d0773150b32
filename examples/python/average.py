"""Averages gradients over every GPU of a host with nccl4py and cuda.core. Nothing in it knows of allcheck."""

import sys

import nccl.core as nccl
import numpy as np
from cuda.core import Device, LegacyPinnedMemoryResource

PARAMETERS = 1000


class Rank:
    """One GPU, with its gradients and a pinned copy of them."""

    def __init__(self, comm):
        self.comm = comm
        self.device = Device(comm.rank)
        self.device.set_current()
        self.stream = self.device.create_stream()
        self.on_device = self.device.allocate(4 * PARAMETERS, stream=self.stream)
        self.on_host = LegacyPinnedMemoryResource().allocate(4 * PARAMETERS)
        self.values = np.from_dlpack(self.on_host).view(np.float32)
        self.values[:] = np.arange(PARAMETERS) + 2 * comm.rank
        self.on_device.copy_from(self.on_host, stream=self.stream)

    def result(self):
        self.device.set_current()
        self.on_device.copy_to(self.on_host, stream=self.stream)
        self.stream.sync()
        return self.values


class Floats:
    """Shows nccl4py the start of a buffer as an array of float32."""

    def __init__(self, buffer, count):
        self.__cuda_array_interface__ = {"version": 3, "shape": (count,), "typestr": "<f4", "data": (int(buffer.handle), False)}


def main():
    ranks = [Rank(comm) for comm in nccl.Communicator.init_all()]
    with nccl.group():
        for rank in ranks:
            is_mistaken = "--mistake" in sys.argv and rank is ranks[-1]
            gradients = Floats(rank.on_device, PARAMETERS - 1 if is_mistaken else PARAMETERS)
            rank.comm.allreduce(gradients, gradients, nccl.AVG, stream=rank.stream)

    want = np.arange(PARAMETERS) + len(ranks) - 1
    wrong = sum(np.count_nonzero(~np.isclose(rank.result(), want)) for rank in ranks)
    print(f"{len(ranks)} ranks, {wrong} wrong values")
    for rank in ranks:
        rank.comm.destroy()
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
