"""Finds and ends processes, by /proc."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from pathlib import Path

# A killed process may stay in the kernel for long, as in a GPU's driver.
_KILL_SECONDS = 10.0


def is_running(pid: int) -> bool:
    """A process that has ended is not, whether or not its parent has waited for it."""
    try:
        status = Path(f"/proc/{pid}/stat").read_bytes()
    except OSError:
        return False
    return status.rpartition(b")")[2].split()[0] not in (b"Z", b"X")


def _is_in_family(pid: int, sessions: list[int], mark: bytes) -> bool:
    try:
        is_member = os.getsid(pid) in sessions or mark in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
    except OSError:
        return False
    return is_member and is_running(pid)


def kill_family(sessions: list[int], mark: str) -> None:
    """Kills each process that is in one of the sessions, or has the mark NAME=VALUE in its environment, and waits until they are gone.

    Only a process that has both left its session and cleared its environment escapes.
    """
    deadline = time.monotonic() + _KILL_SECONDS
    while time.monotonic() < deadline:
        everyone = [int(name) for name in os.listdir("/proc") if name.isdigit()]
        family = [pid for pid in everyone if _is_in_family(pid, sessions, os.fsencode(mark))]
        if not family:
            return
        for pid in family:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.005)
