"""Copies to the CPU with non_blocking=True. With --mistakes it never waits, and each line marked "early" must then be named, and no other."""

from __future__ import annotations

import sys

import torch

WAITS = "--mistakes" not in sys.argv
source, side = torch.arange(4.0, device="cuda"), torch.cuda.Stream()
side.wait_stream(torch.cuda.current_stream())

copied = source.to("cpu", non_blocking=True)
view, array = copied[1:], copied.numpy()
assert copied.is_pinned() and torch.empty_like(view).shape == (3,) and copied.cuda(non_blocking=True).is_cuda
if WAITS:
    torch.cuda.synchronize()
assert view.sum() == 6  # early: sum
assert copied.tolist() == [0, 1, 2, 3]  # early: tolist

loss = source.sum().to("cpu", non_blocking=True)
if WAITS:
    source[0].item()
assert loss.item() == 6  # early: item

# Waiting for another stream does not help, and the rest of a buffer is free to be used.
buffer = torch.zeros(8, pin_memory=True)
with torch.cuda.stream(side):
    buffer[:4].copy_(source, non_blocking=True)
    event = side.record_event()
buffer[4:].add_(1)
(event if WAITS else torch.cuda.current_stream()).synchronize()
assert buffer.double().sum() == 10  # early: copy_

# CUDA itself waits for a copy to pageable memory.
assert torch.zeros(4).copy_(source, non_blocking=True).sum() == 6
print("done")
