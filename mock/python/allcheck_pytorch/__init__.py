"""Gives PyTorch the mock's GPUs, under "allcheck mock". A program does not import this: sitecustomize loads it with torch.

The native part (native/) takes over torch's CUDA device type. Tensors are in host memory, the CPU's kernels compute them at once,
and streams are clocks by which races are found. The Python part supplies what torch._C has only on a GPU, so that torch's own
torch.cuda and torch.distributed run unchanged above it. Its "nccl" backend stages each collective's tensors through the hub.
"""
