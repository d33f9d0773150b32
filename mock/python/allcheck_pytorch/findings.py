"""Reports a mistake that the program goes on after, once in each test however often its line runs."""

from __future__ import annotations

import os

from . import hub, sites

_reported: set[tuple[str | None, ...]] = set()


def report_once(problem: str, kind: str, is_warning: bool = False) -> None:
    """Of the problems of one kind at a line, only the first is reported."""
    key = (kind, str(is_warning), sites.site(), os.environ.get("PYTEST_CURRENT_TEST"), os.environ.get("ALLCHECK_CURRENT_TEST"))
    if key not in _reported:
        _reported.add(key)
        report = hub.report_warning if is_warning else hub.report_misuse
        report(problem)
