"""Usage: ddp.py MODEL|all STEPS [cuda]. Prints the mean time of a step of DDP for each model, after a warm-up a third as long."""

import os
import sys
import time

import torch
import torch.distributed as dist
from torch import nn

# Each gives a model, and the shape of a rank's batch.
MODELS = {
    "tiny": lambda: (nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 8)), (4, 8)),
    "mlp": lambda: (nn.Sequential(nn.Linear(512, 1024), nn.ReLU(), nn.Linear(1024, 1024), nn.ReLU(), nn.Linear(1024, 512)), (32, 512)),
    "transformer": lambda: (nn.Sequential(*[nn.TransformerEncoderLayer(64, 4, 256, batch_first=True) for _ in range(2)]), (8, 32, 64)),
}


def milliseconds(name, steps, device):
    model, shape = MODELS[name]()
    model = nn.parallel.DistributedDataParallel(model.to(device))
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(shape, device=device)
    steps *= 10 if name == "tiny" and steps > 1 else 1
    for count in (steps // 3, steps):
        dist.barrier()
        start = time.perf_counter()
        for _ in range(count):
            optimizer.zero_grad()
            model(batch).square().mean().backward()
            optimizer.step()
    return 1000 * (time.perf_counter() - start) / steps


device = "cuda" if "cuda" in sys.argv else "cpu"
if device == "cuda":
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("nccl" if device == "cuda" else "gloo")
times = [milliseconds(name, int(sys.argv[2]), device) for name in MODELS if sys.argv[1] in (name, "all")]
if dist.get_rank() == 0:
    print("milliseconds", *times)
dist.destroy_process_group()
