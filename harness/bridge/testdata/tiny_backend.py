"""A torch backend of three collectives, over the store. TINY_FAULT makes it "wrong", "broken" or "fatal"."""

import ctypes
import functools
import os
import signal

import torch
import torch.distributed as dist

FAULT = os.environ.get("TINY_FAULT")


class Done:
    def wait(self):
        return True


class Tiny(dist.ProcessGroup):
    def __init__(self, store, rank, size, _timeout):
        super().__init__(rank, size)
        self.meeting, self.calls = store, 0

    def exchange(self, tensor):
        self.calls += 1
        self.meeting.set(f"{self.calls}/{self.rank()}", ctypes.string_at(tensor.data_ptr(), tensor.nbytes))
        shares = (bytearray(self.meeting.get(f"{self.calls}/{rank}")) for rank in range(self.size()))
        return [torch.frombuffer(share, dtype=tensor.dtype) for share in shares]

    def allreduce(self, tensors, options):
        if FAULT == "broken":
            raise RuntimeError("the fabric is on fire")
        if FAULT == "fatal" and self.rank() == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        if options.reduceOp != dist.ReduceOp.SUM or tensors[0].dtype not in (torch.float32, torch.int32, torch.int64, torch.uint8):
            raise RuntimeError("unsupported reduction")
        shares = self.exchange(tensors[0])
        # Python's sum would start from 0, and so lose the sign of a negative zero.
        tensors[0].copy_(functools.reduce(torch.add, shares[1:] if FAULT == "wrong" and self.size() > 1 else shares))
        return Done()

    def broadcast(self, tensors, options):
        tensors[0].copy_(self.exchange(tensors[0])[options.rootRank])
        return Done()

    def _allgather_base(self, output, tensor):
        output.copy_(torch.cat(self.exchange(tensor)))
        return Done()


dist.Backend.register_backend("tiny", Tiny, devices=["cpu"])
