"""Fits the mock into torch while that is being imported, each part just before the module of torch's that looks for it."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import NoReturn

from . import build, imports


def find_torch(path: Sequence[str] | None) -> ModuleSpec | None:
    return imports.find_with_hooks("torch", path)


def _installer(part: str) -> imports.Hook:
    """Returns a hook that calls install() of one of this package's modules. None of those can be imported any earlier."""
    return lambda _: importlib.import_module(f"{__package__}.{part}").install()


def _prepare(torch: ModuleType) -> None:
    if not build.is_pytorch(torch):
        return
    sys.meta_path.insert(0, imports.Finder())
    try:
        library = build.native_library(torch)
    except build.Unavailable as unavailable:
        _leave_without_gpus(unavailable)
        return
    # These are kernels in Triton and the like, which torch would put over its own.
    os.environ["TORCH_DISABLE_NATIVE_JIT"] = "1"
    os.environ["TORCH_DISABLE_NATIVE_AOT"] = "1"
    imports.before("torch.cuda", lambda _: importlib.import_module(f"{__package__}.native").load(library))
    imports.before("torch.cuda", _installer("cuda"))
    imports.before("torch.distributed.distributed_c10d", _installer("backends"))
    imports.after("torch.distributed.distributed_c10d", _installer("distributed"))
    for part in ("cuda_build", "cuda_ops", "compiler"):
        imports.after("torch", _installer(part))


def _leave_without_gpus(why: build.Unavailable) -> None:
    """Lets torch be used on the CPU. Its first use of CUDA fails the run."""

    def refuse(*_: object) -> NoReturn:
        from . import hub

        raise NotImplementedError(hub.report_unsupported(why.feature, why.advice))

    def disable(torch: ModuleType) -> None:
        torch.cuda._lazy_init = torch.cuda.set_device = refuse

    if os.environ.get("LOCAL_RANK", "0") == "0":
        print(f"allcheck mock: no mock GPUs for {why.feature}: {why.advice}", file=sys.stderr)
    imports.after("torch", disable)


imports.before("torch", _prepare)
