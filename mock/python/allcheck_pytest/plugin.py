"""The entry point: pytest's hooks, each of which hands over to the module of its subject."""

from __future__ import annotations

from collections.abc import Iterator

import allcheck
import pytest

from . import gpus, installation, markers, on_ranks, options, protocol, restart
from .findings import Findings
from .fixtures import nccl_group, rank, shared_tmp_path, world_size
from .session_end import SessionEnd

__all__ = ["nccl_group", "rank", "shared_tmp_path", "world_size"]

_WHY_NO_MOCK = pytest.StashKey[str]()


def _is_rank(config: pytest.Config) -> bool:
    return protocol.ASSIGNMENT in config.stash


def pytest_addoption(parser: pytest.Parser) -> None:
    options.declare(parser)


# As the outermost wrapper, this comes before any conftest is imported, and before pytest captures stdin and stdout.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Iterator[None]:
    if not _is_rank(early_config):
        early_config.stash[_WHY_NO_MOCK] = restart.restart_if_wanted(early_config)
    yield


def pytest_configure(config: pytest.Config) -> None:
    for line in markers.HELP:
        config.addinivalue_line("markers", line)
    if _is_rank(config) or not allcheck.on_mock():
        return
    mode = options.mode(config)
    findings = Findings(judges_all=mode == "on" or (mode == "auto" and installation.wheel() is not None))
    config.pluginmanager.register(findings)
    if not restart.is_in_test():
        config.pluginmanager.register(SessionEnd(findings, is_whole_program=restart.is_whole_program()))


def pytest_report_header(config: pytest.Config) -> list[str]:
    if allcheck.on_mock():
        flags = options.mock_flags(config)
        if flags and not restart.has_restarted():
            return [f'allcheck: {gpus.count()} mock GPUs, and no real one. "allcheck mock" was running already, and was not given {" ".join(flags)}']
        return [f"allcheck: {gpus.count()} mock GPUs, and no real one" + (f" ({' '.join(flags)})" if flags else "")]
    why = config.stash.get(_WHY_NO_MOCK, "")
    return [f"allcheck: no GPU, and no mock one: {why}"] if why else []


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    markers.parametrize_sizes(metafunc)


# This comes after pytest has looked at skip markers, and before it makes the fixtures.
def pytest_runtest_setup(item: pytest.Item) -> None:
    if markers.expectations_of(item) and not allcheck.on_mock():
        raise pytest.skip.Exception("it makes a mistake that only allcheck's mock can catch", _use_item_location=True)
    if not _is_rank(item.config):
        on_ranks.prepare(item)
