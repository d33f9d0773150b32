"""Carries an exception such as KeyboardInterrupt out of a callback, through the native part, which can raise only DistBackendError.

A signal's handler runs in the first Python code after a wait for the hub, and that is a callback's.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from types import CodeType
from typing import Any

import torch

# Its attribute "exception" is the one that is on its way.
_thread = threading.local()


def message_for(error: BaseException) -> str:
    """Returns the message for the native part to raise. Unless the error is a DistBackendError, that is then raised in its place."""
    if not isinstance(error, torch._C._DistBackendError):
        _thread.exception = error
    return str(error)


def _new_error(cls: type[RuntimeError], *arguments: object) -> Any:
    carried = vars(_thread).pop("exception", None)
    return carried if carried is not None else RuntimeError.__new__(cls, *arguments)


def install(callback: CodeType, fail: Callable[[BaseException], None]) -> None:
    """An exception that is raised as the callback begins, before it can catch any, is given to fail."""
    earlier_hook = sys.unraisablehook

    def hook(dropped: sys.UnraisableHookArgs) -> None:
        if dropped.exc_value is not None and dropped.exc_traceback is not None and dropped.exc_traceback.tb_frame.f_code is callback:
            fail(dropped.exc_value)
        else:
            earlier_hook(dropped)

    sys.unraisablehook = hook
    torch._C._DistBackendError.__new__ = staticmethod(_new_error)
