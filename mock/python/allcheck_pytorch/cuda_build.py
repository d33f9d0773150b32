"""Makes a torch that has been imported look like one that was built for CUDA, and without cuDNN."""

from __future__ import annotations

import threading
from typing import Any

import torch

from . import cuda_comm, cuda_profiler, cuda_sharing, cuda_types
from .cuda import CUDA_VERSION
from .refusals import refuse_module, refusing


def _resize_storage(storage: Any, size: int) -> Any:
    if storage.device.type != "cuda":
        return torch._C.StorageBase.resize_(storage, size)
    with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
        holder = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage, 0, (0,))
        torch.ops.inductor.resize_storage_bytes_(holder, size)
    return storage


def _new_storage(cls: type, *arguments: Any, **options: Any) -> Any:
    device = options.get("device")
    if device is None or torch.device(device).type != "cuda":
        return torch._C.StorageBase.__new__(cls, *arguments, **options)
    with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
        if arguments and not isinstance(arguments[0], int):
            return torch.tensor(list(arguments[0]), dtype=torch.uint8, device=device).untyped_storage()
        return torch.empty(arguments or 0, dtype=torch.uint8, device=device).untyped_storage()


def _keep_backward_on_its_thread() -> None:
    """The collectives of a backward pass then have the line that has asked for it. The setting is each thread's own."""
    torch._C._set_multithreading_enabled(False)
    run_thread = threading.Thread._bootstrap_inner  # type: ignore[attr-defined]

    def run(thread: threading.Thread) -> None:
        torch._C._set_multithreading_enabled(False)
        run_thread(thread)

    threading.Thread._bootstrap_inner = run  # type: ignore[attr-defined]


def install() -> None:
    if torch.version.cuda is None:
        torch.version.cuda = f"{CUDA_VERSION // 1000}.{CUDA_VERSION % 1000 // 10}"
        cuda_types.install()
    torch._C._has_cudnn = False
    # torch's own would warn of each RNN that cuDNN is missing.
    torch.backends.cudnn.m.is_acceptable = lambda tensor: False
    torch._cufft_get_plan_cache_size = lambda device: 0
    torch._cufft_get_plan_cache_max_size = lambda device: 0
    torch._cufft_set_plan_cache_max_size = lambda device, size: None
    torch._cufft_clear_plan_cache = lambda device: None
    torch.accelerator.Graph.__new__ = refusing("a CUDA graph of PyTorch's")
    refuse_module(torch.cuda.gds)
    refuse_module(torch.cuda.tunable)
    vars(torch._C).update(cuda_comm.FUNCTIONS)
    cuda_profiler.install()
    cuda_sharing.install()
    # torch's own code for these two calls CUDA, or is left out of the CPU build.
    torch.UntypedStorage.resize_ = _resize_storage
    torch.UntypedStorage.__new__ = staticmethod(_new_storage)
    _keep_backward_on_its_thread()
