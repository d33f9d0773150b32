"""Makes one outcome of those of a test's ranks."""

from __future__ import annotations

import itertools
import signal

import pytest

from . import protocol
from .job import RankProcess


class RanksFailed(pytest.fail.Exception):  # type: ignore[misc,name-defined]
    """Some ranks have failed. Its message has their tracebacks."""

    __module__ = "builtins"  # as pytest's own have it, so that summaries give only the name

    def __init__(self, message: str, *, may_follow_from_misuse: bool) -> None:
        super().__init__(message, pytrace=False)
        self.may_follow_from_misuse = may_follow_from_misuse


def name(ranks: list[RankProcess]) -> str:
    """Returns a text such as "rank 3" or "ranks 0-2,5", for ranks in ascending order."""
    spans = []
    for _, run in itertools.groupby(enumerate(rank.number for rank in ranks), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in run)
        spans.append(f"{first}-{rest[-1]}" if rest else str(first))
    return ("rank " if len(ranks) == 1 else "ranks ") + ",".join(spans)


def of(ranks: list[RankProcess]) -> BaseException | None:
    """Returns what the test should raise for its ranks as they were last seen. A failure on any rank outranks an xfail, and that a skip."""
    stops = [rank.stop for rank in ranks if rank.stop is not None]
    failures = [stop for stop in stops if stop["outcome"] == "failed"]
    if failures or any(rank.has_died for rank in ranks):
        return RanksFailed(_describe(ranks), may_follow_from_misuse=all(stop["may_follow_from_misuse"] for stop in failures))
    for stop in stops:
        if stop["outcome"] == "xfailed":
            return pytest.xfail.Exception(stop["reason"])
    if stops:
        return pytest.skip.Exception(stops[0]["reason"], _use_item_location=True)
    return None


def of_timeout(ranks: list[RankProcess], seconds: float) -> RanksFailed:
    starting = [rank for rank in ranks if not rank.has_begun]
    if starting:
        return RanksFailed(f"{name(starting)} never began the test\nThe captured stderr has the stacks.", may_follow_from_misuse=False)
    late = name([rank for rank in ranks if rank.is_at_work])
    advice = "The captured stderr has the stacks. If the test is only slow, give the marker a larger timeout=."
    return RanksFailed(f"{late} did not finish in {seconds:g} s\n{advice}", may_follow_from_misuse=False)


def _describe(ranks: list[RankProcess]) -> str:
    """Deaths come first, since they fail the other ranks, and then the earliest failure. Ranks that have failed alike are named together."""
    failed = [rank for rank in ranks if rank.has_died or (rank.stop is not None and rank.stop["outcome"] == "failed")]
    failed.sort(key=lambda rank: 0 if rank.stop is None else rank.stop["time"])
    alike: dict[tuple[str, str], list[RankProcess]] = {}
    for rank in failed:
        alike.setdefault(_headline_and_place(rank), []).append(rank)
    paragraphs = []
    for (headline, _), group in alike.items():
        group.sort(key=lambda rank: rank.number)
        paragraphs += [f"{name(group)} {headline}", _details(group[0])]
    running = [rank for rank in ranks if rank.is_at_work and not rank.has_torn_down]
    if running:
        paragraphs.append(f"{name(running)} had not finished, and {'was' if len(running) == 1 else 'were'} ended")
    return "\n\n".join(filter(None, paragraphs))


def _headline_and_place(rank: RankProcess) -> tuple[str, str]:
    """The place is the traceback's last line. The rest of it differs between ranks, since it shows their arguments."""
    stop = rank.stop
    if stop is not None:
        verb = "failed" if stop["when"] == "call" else f"failed in {stop['when']}"
        return f"{verb}: " + stop["reason"].partition("\n")[0], stop["reason"] + stop["traceback"].rpartition("\n")[2]
    when = "after the test" if rank.has_torn_down else "during the test" if rank.has_begun else "before the test"
    return f"{_exit(rank.status or 0)} {when}", ""


def _details(rank: RankProcess) -> str:
    if rank.stop is not None:
        return rank.stop["traceback"]
    return "" if rank.has_begun else rank.read(protocol.PYTEST_OUTPUT_FILE).strip()


def _exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    try:
        return f"was killed by {signal.Signals(-status).name}"
    except ValueError:
        return f"was killed by signal {-status}"
