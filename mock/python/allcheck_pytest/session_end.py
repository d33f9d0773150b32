"""Fails the session for the findings that no running test could take: those of no test, and those that came after their test."""

from __future__ import annotations

import atexit
import gc
from collections.abc import Generator
from typing import Any

import pytest

from . import hub
from .findings import Findings, text_of
from .hub import Finding

# The node id under which the findings of no test are reported.
_NO_TEST = "allcheck::outside_any_test"
# pytest's own plug-ins that have saved the session's outcomes by the time that the last findings are known.
_WRITERS = ("LogXML", "LFPlugin")


class SessionEnd:
    """The plug-in of the outermost pytest on the mock, and of xdist's workers."""

    def __init__(self, findings: Findings, *, is_whole_program: bool) -> None:
        self.findings = findings
        self.is_whole_program = is_whole_program

    def pytest_sessionstart(self) -> None:
        if self.findings.is_judging:
            hub.begin("")

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """xdist's controller collects nothing, and learns from its workers that the suite has our markers."""
        if getattr(node, "workeroutput", {}).get("allcheck_is_judging"):
            self.findings.is_judging = True

    # This is the innermost wrapper, so it ends after the conftests' hooks, and before the summary is printed.
    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> Generator[None, Any, None]:
        yield
        if not self.findings.is_judging or not hub.begin(""):
            return
        worker_output = getattr(session.config, "workeroutput", None)
        if self.is_whole_program or worker_output is not None:
            _judge_own_leaks()
        if worker_output is not None:
            worker_output["allcheck_is_judging"] = True
            return
        findings = hub.take_findings("", with_leaks=True)
        if findings:
            _report(session, findings)
            if exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
                session.exitstatus = pytest.ExitCode.TESTS_FAILED


def _judge_own_leaks() -> None:
    """At its exit the process could fail no test. So if it still holds something, whatever would release that at the exit is run now."""
    if hub.allows_leaks() or not hub.has_own_leaks():
        return
    gc.collect()
    if hub.has_own_leaks():
        atexit._run_exitfuncs()
        hub.judge_own_leaks()


def _report(session: pytest.Session, findings: list[Finding]) -> None:
    """Reports an error in the teardown of each test, which is pytest's way to fail one that has passed."""
    by_test: dict[str, list[Finding]] = {}
    for finding in findings:
        by_test.setdefault(finding.test or _NO_TEST, []).append(finding)
    for test, own in by_test.items():
        file, _, name = test.partition("::")
        location = (file, None, name.replace("::", ".") or file)
        report = pytest.TestReport(test, location, keywords={}, outcome="failed", longrepr=text_of(own), when="teardown")
        session.config.hook.pytest_runtest_logreport(report=report)
    for hook in session.config.hook.pytest_sessionfinish.get_hookimpls():
        if type(hook.plugin).__name__ in _WRITERS:
            hook.function(*(session for _ in hook.argnames))  # each takes the session, or nothing
