"""Finds the line of the user's own program from which a call has come."""

from __future__ import annotations

import enum
import functools
import os
import sys
from collections.abc import Iterator
from types import FrameType

# How many of the program's frames a site shows, innermost first.
MAX_SHOWN = 3

_MOCK = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


def _torch_folder() -> str:
    return os.path.dirname(sys.modules["torch"].__file__ or "") + os.sep


@functools.cache
def _is_installed(path: str) -> bool:
    return "/site-packages/" in path or "/dist-packages/" in path


@functools.cache
def _is_machinery(path: str) -> bool:
    """Whether the file is torch's, pytest's, the mock's or Python's own, or is code that one of those has generated."""
    is_generated = path.startswith("<") and not path.startswith(("<string>", "<stdin>", "<ipython"))
    is_standard = path.startswith(_STANDARD_LIBRARY) and not _is_installed(path)
    is_pytest = "/_pytest/" in path or "/pluggy/" in path
    return is_generated or is_standard or is_pytest or path.startswith((_MOCK, _torch_folder()))


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(2)
    while frame is not None:
        yield frame
        frame = frame.f_back


def _text(frame: FrameType) -> str:
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"


def site() -> str:
    """Returns as in "utils.py:8 (from train.py:40)": the innermost run of frames that are not those of torch or of an installed library.

    If the program is itself installed, it is the innermost frame outside torch.
    """
    own: list[FrameType] = []
    installed: FrameType | None = None
    for frame in _frames():
        path = frame.f_code.co_filename
        if _is_machinery(path) or _is_installed(path):
            if own:
                break
            if installed is None and not _is_machinery(path):
                installed = frame
        elif not _is_launch_script(path):
            own.append(frame)
    shown = [_text(frame) for frame in own[:MAX_SHOWN] or ([installed] if installed else [])]
    if len(shown) > 1:
        return f"{shown[0]} (from {', '.join(shown[1:])})"
    return "".join(shown)


@functools.cache
def _is_launch_script(path: str) -> bool:
    """Whether it is the script by which pip starts an installed program, or that by which multiprocessing starts a child."""
    return os.path.dirname(path) == os.path.dirname(sys.executable) or (path == "<string>" and "multiprocessing.spawn" in sys.modules)


class Caller(enum.Enum):
    # One of torch's own schemes for running ranks and streams, such as FSDP or DDP.
    TORCH_DISTRIBUTED = enum.auto()
    LIBRARY = enum.auto()
    PROGRAM = enum.auto()


def caller() -> Caller:
    """Returns whose code has made the call. It passes over the rest of torch."""
    torch = _torch_folder()
    schemes = (os.path.join(torch, "distributed", ""), os.path.join(torch, "nn", "parallel", ""))
    for frame in _frames():
        path = frame.f_code.co_filename
        if path.startswith(schemes):
            return Caller.TORCH_DISTRIBUTED
        if not _is_machinery(path):
            return Caller.LIBRARY if _is_installed(path) else Caller.PROGRAM
    return Caller.PROGRAM


def object_collective() -> str | None:
    """Returns the name of the function of torch.distributed's for objects that the call has come through, if there is one."""
    for frame in _frames():
        code = frame.f_code
        if not _is_machinery(code.co_filename):
            break
        if code.co_filename.endswith("distributed_c10d.py") and code.co_name.endswith(("_object", "_object_list")):
            return code.co_name
    return None
