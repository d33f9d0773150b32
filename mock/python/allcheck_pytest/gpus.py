"""Counts GPUs without loading CUDA into pytest's process, whose tests may fork."""

from __future__ import annotations

import functools
import glob
import os
import subprocess
import sys

import allcheck

_COUNT_PROGRAM = """
import ctypes
count = ctypes.c_int()
driver = ctypes.CDLL("libcuda.so.1")
driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
print(count.value)
"""
# A driver that is not kept loaded takes many seconds to start on a large machine.
_DRIVER_SECONDS = 120


@functools.cache
def _ask_driver(visible: str | None) -> int:
    """Returns the count for that value of CUDA_VISIBLE_DEVICES. It is 0 if there is no driver that works."""
    environment = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
    if visible is not None:
        environment["CUDA_VISIBLE_DEVICES"] = visible
    command = [sys.executable, "-I", "-S", "-c", _COUNT_PROGRAM]
    answer = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=_DRIVER_SECONDS)
    return int(answer.stdout.split()[-1]) if answer.returncode == 0 else 0


def count() -> int:
    """Returns how many GPUs, mock or real, a process that is started now would see."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if allcheck.on_mock() and visible is None:
        return int(os.environ["_ALLCHECK_MOCK_GPUS"])
    return _ask_driver(visible)


def machine_has_one() -> bool:
    """Whether there is a real NVIDIA GPU. One that is hidden, or whose driver is broken, counts: the mock must not pass for it."""
    return bool(glob.glob("/dev/nvidia[0-9]*")) or _ask_driver(None) > 0
