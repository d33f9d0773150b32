"""Has torch.compile trace as it does on a GPU, with Dynamo and AOTAutograd, and then run the graph's ops. Inductor would make Triton kernels."""

from __future__ import annotations

from types import ModuleType
from typing import Any

import torch

from . import imports


def _compile(graph: Any, inputs: Any, *_: object, **__: object) -> Any:
    from torch._dynamo.backends.registry import lookup_backend

    return lookup_backend("aot_eager")(graph, inputs)


def _replace_backend(module: ModuleType) -> None:
    """The module has registered a backend of its own name."""
    from torch._dynamo.backends import registry

    registry._COMPILER_FNS[module.__name__.rpartition(".")[2]] = _compile


def _hide_triton(module: Any) -> None:
    module.has_triton_package = lambda: False


def install() -> None:
    # TorchScript would fuse ops into kernels of CUDA C++.
    torch._C._jit_override_can_fuse_on_gpu(False)
    torch._TorchCompileInductorWrapper.__call__ = lambda self, graph, inputs, **_: _compile(graph, inputs)
    imports.after("torch._dynamo.backends.inductor", _replace_backend)
    imports.after("torch._dynamo.backends.cudagraphs", _replace_backend)
    imports.after("torch.utils._triton", _hide_triton)
