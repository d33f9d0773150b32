"""Lets torch.multiprocessing pass CUDA tensors. As on a GPU, both processes then have the same memory, and the sender must outlive the passing.

The handle of a CUDA storage is the shared CPU storage whose bytes it has. Races between processes are not looked for.
"""

from __future__ import annotations

from typing import Any

import torch

from .native import functions as native


def _map(storage: Any, shared: Any) -> None:
    if not native.map_storage(storage._cdata, shared._cdata):
        raise torch.OutOfMemoryError(f"CUDA out of memory. Tried to map {shared.nbytes()} bytes of shared memory.")
    storage._allcheck_shared = shared


def _share(storage: Any) -> tuple[Any, ...]:
    """Moves the bytes at the first call, so data_ptr() changes."""
    torch.cuda.current_stream(storage.device).synchronize()
    shared = getattr(storage, "_allcheck_shared", None)
    if storage.nbytes() == 0:
        shared = None
    elif shared is None or shared.data_ptr() != storage.data_ptr():
        shared = torch.UntypedStorage._new_shared(storage.nbytes()).copy_(storage)
        _map(storage, shared)
    return storage.device.index, shared, storage.nbytes(), 0, None, 0, None, False


def _open(device: int, shared: Any, *_: object) -> Any:
    storage = torch.UntypedStorage(0, device=torch.device("cuda", device))
    _map(storage, shared)
    return storage


def install() -> None:
    torch.UntypedStorage._share_cuda_ = _share
    torch.UntypedStorage._new_shared_cuda = staticmethod(_open)
    torch.UntypedStorage._release_ipc_counter_cuda = staticmethod(lambda *_: None)
