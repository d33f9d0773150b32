"""Tells whether the process can make a call while this thread waits. If it cannot, the hub names a deadlock at once."""

from __future__ import annotations

import threading

# These start threads that serve only themselves, and never make a collective call.
_SERVICES = (
    "logging.",
    "multiprocessing.queues",
    "multiprocessing.resource_sharer",
    "pytest_timeout",
    "tensorboard.",
    "tensorboardX.",
    "torch._inductor.",
    "torch.distributed.elastic.",
    "torch.utils.data.",
    "tqdm.",
)


def _is_service(thread: threading.Thread) -> bool:
    body = getattr(thread, "_target", None) or getattr(thread, "function", None) or type(thread)
    return (getattr(body, "__module__", None) or "").startswith(_SERVICES)


def is_alone() -> bool:
    current = threading.current_thread()
    return all(thread is current or _is_service(thread) for thread in threading.enumerate())
