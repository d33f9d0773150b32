"""torch._C's functions for what the mock lacks. Each has the run fail by the feature's name."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import NoReturn

import torch

from . import hub

# What the CPU build lacks, and torch.cuda would call.
_FEATURES = {
    "cuBLAS or cuSOLVER": ("_cuda_getCurrentBlasHandle", "_cuda_getCurrentSolverHandle"),
    "a kernel of torch.cuda.jiterator": ("_cuda_jiterator_compile_and_launch_kernel",),
    "another allocator for PyTorch": (
        "_cuda_changeCurrentAllocator",
        "_cuda_createPythonAllocator",
        "_cuda_customAllocator",
        "_cuda_getAllocator",
        "_cuda_cudaHostAllocator",
    ),
}


def refusing(feature: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise NotImplementedError(hub.report_unsupported(feature))

    return refuse


def refuse_cuda_functions() -> None:
    """Covers also all that the CUDA build has, since those call CUDA. The mock's own functions are then put over these."""
    for name, member in list(vars(torch._C).items()):
        if name.startswith("_cuda_") and not isinstance(member, type):
            setattr(torch._C, name, refusing(f"torch._C.{name}"))
    for feature, names in _FEATURES.items():
        for name in names:
            setattr(torch._C, name, refusing(feature))


def refuse_module(module: ModuleType) -> None:
    """Has all that a module of torch's exports refuse, but for the questions whether it is available or enabled."""
    for name in module.__all__:
        is_question = name.endswith(("is_available", "is_enabled"))
        setattr(module, name, (lambda: False) if is_question else refusing(f"{module.__name__}.{name}"))
