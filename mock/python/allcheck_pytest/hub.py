"""The plug-in's requests to the mock's hub. Each is about one test, by its node id, or with "" about the session."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import itertools
import os
import time
from typing import NamedTuple

import allcheck

from . import processes

# How long the hub may take to notice that a process has ended. It takes longer only while it computes for that process.
_EXIT_SECONDS = 5.0


class Finding(NamedTuple):
    # It is "" for a finding of no test.
    test: str
    message: str


@functools.cache
def _library() -> ctypes.CDLL:
    library = allcheck._library()
    library.acmock_runner_find_process.restype = ctypes.c_int64
    library.acmock_runner_take_finding.restype = ctypes.c_char_p
    library.acmock_runner_judge_leaks.restype = ctypes.c_int64
    return library


def name_of(test: str) -> str:
    """Returns the node id as pytest puts it in the environment, where the mock reads it."""
    return test.replace("\0", "(null)")


def _in(test: str) -> contextlib.AbstractContextManager[None]:
    return allcheck.running_test(name_of(test))


def begin(test: str) -> bool:
    """Tells the hub that this process shows findings itself. Returns False if there is no hub to tell."""
    try:
        library = _library()
    except OSError:
        return False
    with _in(test):
        return bool(library.acmock_runner_begin_test())


def await_exits(test: str) -> None:
    """Waits until the hub has judged the exit of each of the test's processes that has ended."""
    deadline = time.monotonic() + _EXIT_SECONDS
    with _in(test):
        while time.monotonic() < deadline:
            connected = _connected()
            if all(map(processes.is_running, connected)) and connected == _connected():
                return
            time.sleep(0.001)


def _connected() -> list[int]:
    """It may miss a process if another leaves meanwhile."""
    return list(itertools.takewhile(bool, map(_library().acmock_runner_find_process, itertools.count())))


def take_findings(test: str, *, with_leaks: bool) -> list[Finding]:
    """Returns those that have not been taken before. The session gets those of no test, and of any test that is over."""
    await_exits(test)
    with_leaks = with_leaks and not allows_leaks()
    findings = []
    length = ctypes.c_int64()
    with _in(test):
        while (text := _library().acmock_runner_take_finding(with_leaks, ctypes.byref(length))) is not None:
            findings.append(Finding(text[: length.value].decode(errors="replace"), text[length.value :].decode(errors="replace")))
    return findings


def give_up(test: str, *, is_expected: bool = False) -> None:
    """Excuses the test's leaks, and whatever it does from now on. If it was expected to fail, its findings become warnings."""
    with _in(test):
        _library().acmock_runner_give_up_test(is_expected)


def allows_leaks() -> bool:
    return os.environ.get("_ALLCHECK_ALLOW_LEAKS") == "true"


def has_own_leaks() -> bool:
    """Whether this process still holds something that one of its tests has made."""
    return bool(_library().acmock_runner_judge_leaks(True))


def judge_own_leaks() -> None:
    """Makes findings of those things."""
    _library().acmock_runner_judge_leaks(False)


def expect(test: str, text: str, file: str, line: int) -> int:
    """Opens an expectation, as allcheck.expect_misuse does, and returns its handle."""
    with _in(test):
        return int(_library().acmock_expect_misuse(text.encode(), os.fsencode(file), line))


def end_expectation(test: str, handle: int) -> bool:
    """Returns whether the misuse has happened. If not, that is a finding."""
    with _in(test):
        return bool(_library().acmock_end_expectation(handle))
