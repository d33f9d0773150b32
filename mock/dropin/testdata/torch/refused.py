"""Uses what the mock lacks. Each use must raise NotImplementedError, and the run must name it."""

from __future__ import annotations

import torch
from checks import raises

matrix = torch.ones(16, 16, device="cuda")
for feature, use in {
    "CUDA graph": torch.cuda.CUDAGraph,
    "aten::cudnn_grid_sampler": lambda: torch.cudnn_grid_sampler(matrix, matrix),
    "quantized tensor": lambda: torch.quantize_per_tensor(matrix, 1.0, 0, torch.qint8),
    "torch.cuda.tunable.enable": torch.cuda.tunable.enable,
    "cuBLAS": torch.cuda.current_blas_handle,
}.items():
    with raises(feature, NotImplementedError):
        use()
print("done")
