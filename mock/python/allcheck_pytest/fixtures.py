"""The fixtures of a test that runs on ranks."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from .protocol import ASSIGNMENT, Assignment


def _assignment(request: pytest.FixtureRequest) -> Assignment:
    assignment = request.config.stash.get(ASSIGNMENT, None)
    if assignment is None:
        pytest.fail(f"the fixture {request.fixturename} is for a test with @pytest.mark.ranks(N)", pytrace=False)
    return assignment


@pytest.fixture(scope="session")
def rank(request: pytest.FixtureRequest) -> int:
    """This process's rank, in a test with @pytest.mark.ranks."""
    return _assignment(request)["rank"]


@pytest.fixture(scope="session")
def world_size(request: pytest.FixtureRequest) -> int:
    """The number of ranks, in a test with @pytest.mark.ranks."""
    return _assignment(request)["size"]


@pytest.fixture(scope="session")
def shared_tmp_path(request: pytest.FixtureRequest) -> Path:
    """An empty folder that all the test's ranks share. It is removed after the test. tmp_path is each rank's own."""
    return Path(_assignment(request)["shared_folder"])


@pytest.fixture(scope="session")
def nccl_group(request: pytest.FixtureRequest) -> Iterator[Any]:
    """torch's default process group on the nccl backend, with the rank's GPU as the current device. It is destroyed after the test."""
    assignment = _assignment(request)
    torch = importlib.import_module("torch")
    dist = importlib.import_module("torch.distributed")
    device = torch.device("cuda", assignment["rank"])
    torch.cuda.set_device(device)
    dist.init_process_group("nccl", rank=assignment["rank"], world_size=assignment["size"], device_id=device)
    yield dist.group.WORLD
    if dist.is_initialized():
        dist.destroy_process_group()
