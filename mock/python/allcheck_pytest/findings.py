"""Makes each of the mock's findings the failure of the test that caused it, and serves the marker expect_misuse."""

from __future__ import annotations

import unittest
from collections.abc import Generator
from typing import Any, NoReturn

import pytest

from . import hub, markers
from .hub import Finding
from .verdict import RanksFailed

# An item has these from its setup on, if its findings are shown. They are the ones that its current phase has taken.
_TAKEN = pytest.StashKey[list[Finding]]()
_HAS_HAPPENED = pytest.StashKey[bool]()


def give_up(item: pytest.Item) -> None:
    """Says that the test has ended early, so that the mock blames it neither for its leaks nor for how its processes are ended."""
    if _TAKEN in item.stash:
        hub.await_exits(item.nodeid)
        hub.give_up(item.nodeid)


class Findings:
    """The plug-in of a pytest that runs tests on the mock, and is no rank."""

    def __init__(self, *, judges_all: bool) -> None:
        # Unless this is set, a session with none of our markers is left to "allcheck mock".
        self.is_judging = judges_all

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        self.is_judging = self.is_judging or any(map(markers.is_marked, items))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, None]:
        if self.is_judging and hub.begin(item.nodeid):
            item.stash[_TAKEN] = []
        item.stash[_HAS_HAPPENED] = False
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, None]:
        expectations = markers.expectations_of(item) if _TAKEN in item.stash else []
        file, line, _ = item.location
        handles = [hub.expect(item.nodeid, expectation.text, file, (line or 0) + 1) for expectation in expectations]
        outcome = yield
        error = outcome.excinfo[1] if outcome.excinfo is not None else None
        if isinstance(error, KeyboardInterrupt | pytest.exit.Exception) or (handles and error is not None and markers.is_skip(error)):
            give_up(item)
        if handles:
            hub.await_exits(item.nodeid)
            have_happened = [hub.end_expectation(item.nodeid, handle) for handle in handles]
            item.stash[_HAS_HAPPENED] = all(have_happened)

    # This comes after the hook in which pytest finds a unittest's exception, and before the one that makes the report.
    @pytest.hookimpl(specname="pytest_runtest_makereport")
    def pytest_runtest_makereport_exception(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        """Drops the exception that an expected misuse has caused. Gives a phase with findings an exception, if it has not failed by itself."""
        if _TAKEN not in item.stash:
            return
        if call.when == "call" and call.excinfo is not None and item.stash[_HAS_HAPPENED] and _may_follow(item, call.excinfo.value):
            call.excinfo = None
        has_failed = call.excinfo is not None and not call.excinfo.errisinstance((pytest.skip.Exception, unittest.SkipTest))
        taken = item.stash[_TAKEN] = hub.take_findings(item.nodeid, with_leaks=call.excinfo is None)
        if taken and not has_failed:
            call.excinfo = pytest.CallInfo.from_call(lambda: _fail(taken), call.when).excinfo

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        outcome = yield
        if _TAKEN not in item.stash or call.excinfo is None:
            return
        report: pytest.TestReport = outcome.get_result()
        if report.failed:
            _add_to_failure(report, str(call.excinfo.value), item.stash[_TAKEN])
            hub.give_up(item.nodeid)
        elif hasattr(report, "wasxfail"):
            hub.give_up(item.nodeid, is_expected=True)


def _may_follow(item: pytest.Item, error: BaseException) -> bool:
    if isinstance(error, RanksFailed):
        return error.may_follow_from_misuse
    return markers.may_follow_from_misuse(item, error)


def text_of(findings: list[Finding]) -> str:
    return "\n".join(f"allcheck: {finding.message}" for finding in findings)


def _fail(findings: list[Finding]) -> NoReturn:
    pytest.fail(text_of(findings), pytrace=False)


def _add_to_failure(report: pytest.TestReport, message: str, findings: list[Finding]) -> None:
    """Adds the findings that the exception's own message lacks, and has them stand for the failure in summaries."""
    words = _words(message)
    missing = [finding for finding in findings if _words(finding.message) not in words]
    if not missing:
        return
    failure: Any = report.longrepr
    if not hasattr(failure, "addsection"):
        report.longrepr = f"{failure}\n\n{text_of(missing)}"
        return
    failure.addsection("found by the mock", text_of(missing))
    if failure.reprcrash is not None:
        failure.reprcrash.message = text_of(findings)


def _words(text: str) -> str:
    """Leaves out the layout, and the "E" before each line of an exception in a rank's traceback."""
    return " ".join(word for word in text.split() if word != "E")
