"""Runs a test that has the marker ranks on those ranks, in place of pytest's own process."""

from __future__ import annotations

import functools
import math
import os
import signal
import tempfile
from pathlib import Path

import allcheck
import pytest

from . import findings, gpus, markers, protocol, verdict
from .job import Job

# Once a rank has stopped, the others have this long to show that they fail too, and then all have as long to tear down.
_GRACE_SECONDS = 2.0
# The ranks have at least this long to import the test's module. Its own limit counts from then.
_START_SECONDS = 300.0


def prepare(item: pytest.Item) -> None:
    """Has the test, if it is marked, make its fixtures and its call only in the ranks. Skips it if there are too few GPUs."""
    ranks = markers.ranks_of(item)
    if ranks is None:
        return
    available = gpus.count()
    if available < ranks.size:
        advice = " (see --allcheck-gpus)" if allcheck.on_mock() else " (--allcheck runs it on mock ones)"
        raise pytest.skip.Exception(f"{ranks.size} ranks need as many GPUs, and there are {available}{advice}", _use_item_location=True)
    item.setup = lambda: None  # type: ignore[method-assign]
    item.teardown = lambda: None  # type: ignore[method-assign]
    item.runtest = functools.partial(_run, item, ranks)  # type: ignore[method-assign]


def _run(item: pytest.Item, ranks: markers.Ranks) -> None:
    with tempfile.TemporaryDirectory(prefix="allcheck-ranks-", ignore_cleanup_errors=True) as folder:
        job = Job(Path(folder), echoes=item.config.getoption("capture", "no") == "no")
        try:
            job.start(item, ranks.size)
            outcome = _watch(item, job, ranks.timeout)
        except BaseException:  # such as Ctrl-C, or pytest-timeout's failure
            findings.give_up(item)
            raise
        finally:
            job.kill()
            _add_output(item, job)
    if outcome is not None:
        raise outcome


def _watch(item: pytest.Item, job: Job, timeout: float) -> BaseException | None:
    """Returns what the test should raise. Some ranks may still be running."""
    limit = timeout or math.inf
    is_in_time = job.wait_until(job.has_begun, max(limit, _START_SECONDS)) and job.wait_until(job.is_decided, limit)
    if not is_in_time:
        late = verdict.of_timeout(job.ranks, timeout)
        findings.give_up(item)
        for rank in job.ranks:
            os.kill(rank.process.pid, signal.SIGTERM)  # it then prints its stacks
        job.wait_until(job.has_exited, _GRACE_SECONDS)
        return late

    job.wait_until(job.is_idle, _GRACE_SECONDS)
    outcome = verdict.of(job.ranks)
    if outcome is None:
        return None
    findings.give_up(item)
    stopped = [rank for rank in job.ranks if rank.stop is not None]
    job.release()
    job.wait_until(lambda: all(rank.status is not None for rank in stopped), _GRACE_SECONDS)
    return outcome


def _add_output(item: pytest.Item, job: Job) -> None:
    for rank in job.ranks:
        if not job.echoes:
            for stream, file in protocol.STREAM_FILES.items():
                item.add_report_section("call", f"{stream} of rank {rank.number},", rank.read(file))
        item.add_report_section("call", f"log of rank {rank.number},", "\n".join(phase["log"] for phase in rank.phases if phase["log"]))
