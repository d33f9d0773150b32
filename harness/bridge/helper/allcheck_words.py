"""The one place that reads the libraries' own words. Their errors differ in nothing else."""

from __future__ import annotations

import re

from allcheck_messages import ErrorKind

KINDS: dict[ErrorKind, str] = {
    "remote": r"Connection (closed|reset) by peer|Broken pipe|REMOTE_DISCONNECT",
    "timeout": r"Timed out|Wait timeout",
    "memory": r"^MemoryError|can't allocate memory|[Oo]ut of memory",
}


def kind_of(error: Exception) -> ErrorKind:
    """Return the kind of an error that any library has raised, or "" if it has none."""
    for kind, pattern in KINDS.items():
        if re.search(pattern, f"{type(error).__name__}: {error}"):
            return kind
    return ""


def torch_turned_down(error: Exception) -> bool:
    """Whether torch says that its backend lacks a call, a dtype or an op."""
    words = r"Invalid scalar type|Cannot use ReduceOp|can't be cast to|not implemented for|[Uu]nsupported|not support|No backend type associated"
    return bool(re.search(words, str(error)))


def torch_lacks_transfer(error: Exception, kind: str) -> bool:
    """Whether torch says that its backend has no "send", or no "recv"."""
    return f"does not support {kind}" in str(error)


def torch_group_has_no_name(error: Exception) -> bool:
    """Whether torch has stumbled on a group that was written in Python."""
    return "name not set" in str(error)


def paddle_turned_down(error: Exception) -> bool:
    """Whether Paddle says that its backend lacks a call, a dtype or an op."""
    words = r"does not support|[Uu]nsupported|Unimplemented|not supported|Invalid scalar type|Invalid \w+ reduction"
    # A custom device's plug-in can give only a status, and 3 is C_ERROR: an invalid argument.
    from_plugin = r"CustomDevice error, the error code is : 3\."
    return bool(re.search(f"{words}|{from_plugin}", str(error)))
