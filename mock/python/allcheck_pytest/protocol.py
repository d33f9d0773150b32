"""What pytest and the ranks of a test tell each other, as JSON in the files of a folder for each rank."""

from __future__ import annotations

from typing import Literal, TypedDict

import pytest

ASSIGNMENT_FILE = "assignment.json"
# It is made when the test begins, and has a line for each Phase.
PHASES_FILE = "phases.jsonl"
# It has what the rank's own pytest prints outside the test, such as an error in collection.
PYTEST_OUTPUT_FILE = "pytest.txt"
# A rank that has not passed waits for this file before its teardown, so that it causes no errors in the others.
RELEASE_FILE = "release"
STREAM_FILES = {"stdout": "stdout.txt", "stderr": "stderr.txt"}


class Assignment(TypedDict):
    """What a rank is to do."""

    rank: int
    size: int
    parent_pid: int
    shared_folder: str
    arguments: list[str]
    plugins: list[str]
    # The test is known by these, since xdist and --rootdir change node ids.
    file: str
    names: list[str]


class Phase(TypedDict):
    """How a rank's setup, call or teardown has ended."""

    when: str
    outcome: Literal["passed", "failed", "skipped", "xfailed"]
    # The reason is the exception's type and message, or why the test was skipped.
    reason: str
    traceback: str
    may_follow_from_misuse: bool
    log: str
    # It is on the machine's monotonic clock.
    time: float


# It is in the stash of a rank's config, and of no other.
ASSIGNMENT = pytest.StashKey[Assignment]()


def names_of(item: pytest.Item) -> list[str]:
    """Returns what tells the test from the others of its file: the names of its classes, and its own."""
    chain = item.listchain()
    file = max((i for i, node in enumerate(chain) if isinstance(node, pytest.File)), default=0)
    return [node.name for node in chain[file + 1 :]]
