"""Reads the markers ranks and expect_misuse. A marker with bad arguments fails its test."""

from __future__ import annotations

import unittest
from typing import NamedTuple, NoReturn

import pytest

from . import options

HELP = (
    "ranks(N, ..., timeout=SECONDS): run the test on N ranks, each a process with a GPU of its own; once for each N (allcheck)",
    "expect_misuse(text='', raises=TYPES): the test, or a process of it, makes a mistake that the mock names (allcheck)",
)
# The most that the mock and the harness take.
_MAX_RANKS = 1024
# It is not world_size, since a fixture of a wider scope could not use a parameter of that name.
_SIZE_PARAMETER = "_allcheck_ranks"
_SKIPS = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)


class Ranks(NamedTuple):
    size: int
    # It is in seconds, and 0 for no limit.
    timeout: float


class Expectation(NamedTuple):
    text: str
    # These are the exceptions that the mistake may cause. None stands for any but a failed assertion.
    raises: tuple[type[BaseException], ...] | None


def is_marked(item: pytest.Item) -> bool:
    return any(mark.name in ("ranks", "expect_misuse") for mark in item.iter_markers())


def is_skip(error: BaseException) -> bool:
    """Whether the exception is that of a skip, or of pytest.xfail()."""
    return isinstance(error, _SKIPS)


def _refuse(mark: pytest.Mark, problem: str) -> NoReturn:
    pytest.fail(f"@pytest.mark.{mark.name}: {problem}", pytrace=False)


def _check_keywords(mark: pytest.Mark, *known: str) -> None:
    for keyword in mark.kwargs.keys() - known:
        _refuse(mark, f"it has no argument {keyword!r}, only {' and '.join(known)}")


def _sizes(mark: pytest.Mark) -> list[object]:
    """They are given one by one, or in one list."""
    if len(mark.args) == 1 and isinstance(mark.args[0], list | tuple | range):
        return list(mark.args[0])
    return list(mark.args)


def parametrize_sizes(metafunc: pytest.Metafunc) -> None:
    """Makes a test for each size, if the marker has several."""
    mark = metafunc.definition.get_closest_marker("ranks")
    sizes = [] if mark is None else _sizes(mark)
    if len(sizes) < 2:
        return
    metafunc.fixturenames.append(_SIZE_PARAMETER)
    metafunc.parametrize(_SIZE_PARAMETER, sizes, ids=[f"{size}ranks" for size in sizes])


def ranks_of(item: pytest.Item) -> Ranks | None:
    """Returns None for a test that does not run on ranks. The marker of a parameter outranks that of the function."""
    callspec = getattr(item, "callspec", None)
    marks = [mark for mark in getattr(callspec, "marks", ()) if mark.name == "ranks"]
    mark = marks[-1] if marks else item.get_closest_marker("ranks")
    if mark is None:
        return None
    _check_keywords(mark, "timeout")
    sizes = _sizes(mark)
    parameters = getattr(callspec, "params", {})
    size = sizes[0] if len(sizes) == 1 else parameters.get(_SIZE_PARAMETER if sizes else "world_size")
    if size is None and sizes:
        _refuse(mark, "pytest cannot parametrize this kind of test, so give it one number of ranks")
    if size is None:
        _refuse(mark, "give the number of ranks, or parametrize world_size")
    if type(size) is not int or not 1 <= size <= _MAX_RANKS:
        _refuse(mark, f"the number of ranks is {size!r}: want an integer from 1 to {_MAX_RANKS}")
    timeout = mark.kwargs.get("timeout", options.ranks_timeout(item.config))
    if not isinstance(timeout, int | float) or not timeout >= 0:
        _refuse(mark, f"the timeout is {timeout!r}: want a number of seconds")
    return Ranks(size, timeout)


def expectations_of(item: pytest.Item) -> list[Expectation]:
    return [_expectation(mark) for mark in item.iter_markers("expect_misuse")]


def _expectation(mark: pytest.Mark) -> Expectation:
    _check_keywords(mark, "text", "raises")
    text = mark.args[0] if mark.args else mark.kwargs.get("text", "")
    if len(mark.args) > 1 or not isinstance(text, str):
        _refuse(mark, "give one text, or use the marker once for each misuse")
    raises = mark.kwargs.get("raises")
    if raises is None:
        return Expectation(text, None)
    types = raises if isinstance(raises, tuple) else (raises,)
    if not all(isinstance(each, type) and issubclass(each, BaseException) for each in types):
        _refuse(mark, f"raises is {raises!r}: want a type of exception, or a tuple of them")
    return Expectation(text, types)


def may_follow_from_misuse(item: pytest.Item, error: BaseException) -> bool:
    """Whether the test expects a misuse, and this exception fails nothing if that happens."""
    for expectation in expectations_of(item):
        if expectation.raises is not None and isinstance(error, expectation.raises):
            return True
        if expectation.raises is None and isinstance(error, Exception | SystemExit) and not isinstance(error, AssertionError):
            return not is_skip(error)
    return False
