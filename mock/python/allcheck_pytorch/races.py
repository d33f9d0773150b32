"""Words the races that the native part finds. The program goes on after one, as it would on a GPU, so every rank gets to its own."""

from __future__ import annotations

import ctypes

from . import findings, sites

# Who has made each of the streams from torch.cuda.Stream, by its id.
stream_makers: dict[int, sites.Caller] = {}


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
    """The program could not cure a race of two kernels that is on no stream of its own.

    So that is left out if it is within torch's FSDP or the like, and is a warning if an installed library has made the streams.
    """
    problem = _describe(earlier, later, is_reuse)
    makers = {stream_makers.get(use.stream) for use in (earlier, later) if use.stream != 0}
    if earlier.is_collective or later.is_collective or sites.Caller.PROGRAM in makers:
        findings.report_once(problem, kind="race")
    elif sites.caller() == sites.Caller.TORCH_DISTRIBUTED:
        return
    elif makers == {sites.Caller.LIBRARY}:
        findings.report_once(f"{problem} in the library that made the stream", kind="race", is_warning=True)
    else:
        findings.report_once(problem, kind="race")
