"""Has torch's profilers take CUDA among their activities, and record only the CPU's. A mock GPU has no kernels to time."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch._C._profiler import ProfilerActivity, ProfilerState


def install() -> None:
    profiler = torch.autograd.profiler
    start = profiler.profile.__init__

    @functools.wraps(start)
    def start_on_cpu(self: Any, *arguments: Any, **options: Any) -> None:
        if options.get("use_device") == "cuda":
            options["use_cpu"] = True
        start(self, *arguments, **options)
        if self.enabled and self.use_device == "cuda":
            self.profiler_kind = ProfilerState.KINETO
            self.kineto_activities = {ProfilerActivity.CPU}

    profiler.profile.__init__ = start_on_cpu
    profiler.emit_nvtx.__enter__ = lambda self: self
    profiler.emit_nvtx.__exit__ = lambda self, *_: False
    torch.autograd._supported_activities = lambda: {ProfilerActivity.CPU, ProfilerActivity.CUDA}
