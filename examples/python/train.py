"""Trains a small model with DDP, as on any machine with GPUs. With --mistake, rank 0 has one batch more than the others."""

import os
import sys

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel


def main() -> None:
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl")
    rank = dist.get_rank()
    torch.manual_seed(rank)
    model = DistributedDataParallel(torch.nn.Linear(4, 1).cuda())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

    batches = 51 if rank == 0 and "--mistake" in sys.argv else 50
    for _ in range(batches):
        inputs = torch.randn(16, 4, device="cuda")
        loss = torch.nn.functional.mse_loss(model(inputs), inputs.sum(1, keepdim=True))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    mean_loss = loss.detach()
    dist.all_reduce(mean_loss, dist.ReduceOp.AVG)
    if rank == 0:
        print(f"loss {mean_loss.item():.3f} on {mean_loss.device}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
