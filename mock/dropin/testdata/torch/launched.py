"""A program for a launcher, whose argument chooses what it does."""

import os
import sys
import tempfile
import time

import torch
import torch.distributed as dist


def work(rank, size, mode, store=None):
    torch.cuda.set_device(rank)
    dist.init_process_group("nccl", store, rank=rank, world_size=size)
    x = torch.ones(64) if mode == "cpu" else torch.ones(64, device="cuda")
    if mode == "fails":
        dist.barrier()
    if mode == "fails" and rank == 1:
        dist.batch_isend_irecv([dist.P2POp(dist.irecv, x, 0)])  # its exit must not wait for this
        raise ValueError("the program's own")
    busy_until = time.monotonic() + 5 * (mode == "slow" and rank == 1)
    while time.monotonic() < busy_until:
        pass
    if mode == "asleep" and rank == 1:
        time.sleep(30)
    for _ in range(3):
        dist.all_reduce(x)  # the call
    os.write(1, f"rank {rank} has {x.min().item():g} to {x.max().item():g}\n".encode())
    if mode != "leaks":
        dist.destroy_process_group()


if __name__ == "__main__":
    if "RANK" in os.environ:
        work(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]), sys.argv[1])
    else:
        with tempfile.TemporaryDirectory() as folder:
            torch.multiprocessing.start_processes(work, (2, sys.argv[1], f"file://{folder}/store"), 2, start_method=sys.argv[2])
