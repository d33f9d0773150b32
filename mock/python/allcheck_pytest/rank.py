"""A rank's side: a pytest with the same arguments as the one that started it, which runs one test and reports to that one."""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import json
import os
import signal
import sys
import time
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from . import markers, protocol
from .protocol import Assignment, Phase

_PR_SET_PDEATHSIG = 1

# These options, of pytest and of common plug-ins, are about the whole session. A rank must not act on them.
_SESSION_OPTIONS: dict[str, object] = {
    "capture": "no",
    "usepdb": False,
    "trace": False,
    "lf": False,
    "stepwise": False,
    "stepwise_skip": False,
    "stepwise_reset": False,
    "cacheclear": False,
    "debug": None,
    "pastebin": None,
    "xmlpath": None,
    "log_file": os.devnull,
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "tx": [],
    "looponfail": False,
    "cov_source": [],
    "htmlpath": None,
    "json_report": False,
    "report_log": None,
}


def main(folder: Path) -> int:
    """Runs the assignment in the folder, and returns the exit status. What the test came to is in the phases, and not in that."""
    assignment: Assignment = json.loads((folder / protocol.ASSIGNMENT_FILE).read_text())
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != assignment["parent_pid"]:
        return 1
    faulthandler.register(signal.SIGTERM, chain=True)
    arguments = ["-o", f"cache_dir={folder / 'cache'}", *assignment["arguments"]]
    return int(pytest.main(arguments, plugins=[*assignment["plugins"], Rank(folder, assignment)]))


class Rank:
    """The plug-in that narrows a session to the assigned test."""

    def __init__(self, folder: Path, assignment: Assignment) -> None:
        self.folder = folder
        self.assignment = assignment
        self.item: pytest.Item | None = None

    def override(self, options: object) -> None:
        overrides = {**_SESSION_OPTIONS, "basetemp": str(self.folder / "tmp")}
        for name, value in overrides.items():
            if hasattr(options, name):
                setattr(options, name, value)

    def pytest_addhooks(self, pluginmanager: pytest.PytestPluginManager) -> None:
        config = pluginmanager.get_plugin("pytestconfig")
        assert isinstance(config, pytest.Config)
        config.stash[protocol.ASSIGNMENT] = self.assignment

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Iterator[None]:
        self.override(early_config.known_args_namespace)
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_parse(self) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.excinfo is None:
            self.override(outcome.get_result().option)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        session.config.option.pyargs = False
        session.config.args = [self.assignment["file"]]

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if protocol.names_of(item) == self.assignment["names"]:
            self.item = item

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if self.item is not None:
            session.config.pluginmanager.register(OneTest(self.folder))
            with _stdout_to(self.folder / protocol.STREAM_FILES["stdout"]):
                session.config.hook.pytest_runtest_protocol(item=self.item, nextitem=None)
        elif not session.testsfailed:
            print("\nthe rank collected no test of this name: the ids of its parameters must be the same in every process")
        return True


class OneTest:
    """The plug-in that runs the test once, and writes its phases. It is registered last, so that its hooks come before any other's."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool:
        (self.folder / protocol.PHASES_FILE).touch()
        runtestprotocol(item, log=False)
        return True

    @pytest.hookimpl(optionalhook=True)
    def pytest_timeout_set_timer(self) -> bool:
        """Leaves pytest-timeout's limit to the pytest that started the ranks."""
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        outcome = yield
        phase = _phase_of(item, call, outcome.get_result())
        with (self.folder / protocol.PHASES_FILE).open("a") as file:
            file.write(json.dumps(phase) + "\n")
        while phase["outcome"] != "passed" and not (self.folder / protocol.RELEASE_FILE).exists():
            time.sleep(0.01)


def _phase_of(item: pytest.Item, call: pytest.CallInfo[None], report: pytest.TestReport) -> Phase:
    phase = Phase(
        when=call.when,
        outcome="passed",
        reason="",
        traceback="",
        may_follow_from_misuse=False,
        log="".join(text for title, text in report.sections if title == f"Captured log {call.when}"),
        time=time.monotonic(),
    )
    if call.excinfo is None:
        return phase  # even if the test was expected to fail, since another rank may
    if report.skipped and hasattr(report, "wasxfail"):
        phase["outcome"] = "xfailed"
        phase["reason"] = report.wasxfail.removeprefix("reason: ")
    elif markers.is_skip(call.excinfo.value):
        phase["outcome"] = "skipped"
        phase["reason"] = str(call.excinfo.value)
    else:
        phase["outcome"] = "failed"
        phase["reason"] = call.excinfo.exconly(tryshort=True)
        phase["traceback"] = report.longreprtext
        phase["may_follow_from_misuse"] = markers.may_follow_from_misuse(item, call.excinfo.value)
    return phase


@contextlib.contextmanager
def _stdout_to(path: Path) -> Iterator[None]:
    sys.stdout.flush()
    earlier = os.dup(1)
    with path.open("ab") as file:
        os.dup2(file.fileno(), 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(earlier, 1)
        os.close(earlier)
