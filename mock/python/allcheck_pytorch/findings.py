"""Reports a mistake that the program goes on after, once in each test however often its line runs."""

from __future__ import annotations

import os

from . import hub, sites

_reported: set[tuple[str | None, ...]] = set()


def report_once(problem: str, kind: str) -> None:
    """Of the problems of one kind at a line, only the first is reported."""
    key = (kind, sites.site(), os.environ.get("PYTEST_CURRENT_TEST"), os.environ.get("ALLCHECK_CURRENT_TEST"))
    if key not in _reported:
        _reported.add(key)
        hub.report_misuse(problem)
