"""Lets a test tell "allcheck mock" that it expects a misuse, and which test it is.

The module needs no installation under "allcheck mock". It stands alone, so a suite that also runs on real GPUs may keep a copy.
PYTEST_DONT_REWRITE: it may be imported before pytest is.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import sys
import unittest
from collections.abc import Iterator

__all__ = ["expect_misuse", "on_mock", "running_test"]

_TEST_VARIABLE = "ALLCHECK_CURRENT_TEST"


def on_mock() -> bool:
    """Whether this process runs under "allcheck mock"."""
    return "_ALLCHECK_MOCK_HUB" in os.environ


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL("liballcheck-mock.so")
    library.acmock_expect_misuse.argtypes = [ctypes.c_char_p, ctypes.c_char_p, ctypes.c_int]
    library.acmock_expect_misuse.restype = ctypes.c_int64
    library.acmock_end_expectation.argtypes = [ctypes.c_int64]
    library.acmock_last_error.restype = ctypes.c_char_p
    return library


def expect_misuse(text: str = "") -> contextlib.AbstractContextManager[None]:
    """Declares that a mistake is made within the block, by any thread of this process or any process that descends from it.

    The text is a kind of finding, such as "mismatch", or a part of its title or message. "" stands for any mistake but a leak.
    No mistake that fits it fails the run, and any other still does. If none fits, the run fails and the block raises AssertionError.
    An exception from within the block passes through it. Without the mock the test is skipped, since a real library might hang.
    """
    caller = sys._getframe(1)
    return _expectation(text, caller.f_code.co_filename, caller.f_lineno)


@contextlib.contextmanager
def _expectation(text: str, file: str, line: int) -> Iterator[None]:
    __tracebackhide__ = True  # for pytest
    if not on_mock():
        raise unittest.SkipTest("it makes a mistake that only allcheck's mock can catch")
    library = _library()
    expectation = library.acmock_expect_misuse(text.encode(), os.fsencode(file), line)
    if expectation == 0:
        raise RuntimeError(library.acmock_last_error().decode(errors="replace"))
    try:
        yield
    finally:
        has_happened = library.acmock_end_expectation(expectation)
    if not has_happened:
        raise AssertionError(library.acmock_last_error().decode(errors="replace"))


@contextlib.contextmanager
def running_test(name: str) -> Iterator[None]:
    """Names the test that this process, and each that it starts, runs within the block. pytest and unittest need no such call."""
    outer = os.environ.get(_TEST_VARIABLE, "")
    os.environ[_TEST_VARIABLE] = name
    try:
        yield
    finally:
        os.environ[_TEST_VARIABLE] = outer
