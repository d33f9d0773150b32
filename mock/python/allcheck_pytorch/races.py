"""Words the races that the native part finds. The program goes on after one, as it would on a GPU, so every rank gets to its own."""

from __future__ import annotations

import ctypes

from . import findings, sites

# The ids of the streams that the program has made, and not torch.
own_streams: set[int] = set()


class Use(ctypes.Structure):
    """struct RacingUse."""

    _fields_ = (
        ("what", ctypes.c_char_p),
        ("stream", ctypes.c_int64),
        ("is_collective", ctypes.c_bool),
        ("is_async", ctypes.c_bool),
        ("writes", ctypes.c_bool),
    )


def _name(use: Use) -> str:
    name = str(use.what.decode(errors="replace"))
    return "item" if name == "_local_scalar_dense" else name


def _stream(use: Use) -> str:
    return "the default stream" if use.stream == 0 else "a side stream"


def _describe(earlier: Use, later: Use, is_reuse: bool) -> str:
    # The finding ends with the line of the later use.
    subject = _name(later).rpartition(" at ")[0] if later.is_collective else _name(later)
    verb = "writes" if later.writes else "reads"
    if is_reuse:
        return (
            f"{subject} is given the memory of a freed tensor that {_name(earlier)} may still be using on {_stream(earlier)}: "
            "that tensor needs record_stream()"
        )
    if earlier.is_async:
        role = "the result" if earlier.writes else "the input"
        return f"{subject} {verb} {role} of {_name(earlier)} before work.wait() on its stream"
    if earlier.is_collective:
        role = "the result" if earlier.writes else "the input"
        return f"{subject} {verb} {role} of {_name(earlier)} without waiting for that one's stream ({_stream(earlier)}): wait_stream() is missing"
    done = "wrote" if earlier.writes else "read"
    return f"{subject} {verb} a tensor that {_name(earlier)} {done} on {_stream(earlier)}, without waiting for that stream: wait_stream() is missing"


def report(earlier: Use, later: Use, is_reuse: bool) -> None:
    """Leaves out a race of two kernels within torch's own FSDP or the like, on no stream of the program's, since that could not cure it."""
    is_of_kernels = not earlier.is_collective and not later.is_collective
    if is_of_kernels and own_streams.isdisjoint((earlier.stream, later.stream)) and sites.is_in_torch_distributed():
        return
    findings.report_once(_describe(earlier, later, is_reuse), kind="race")
