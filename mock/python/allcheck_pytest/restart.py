"""Replaces pytest's process with "allcheck mock -- pytest", where that is wanted and can be done."""

from __future__ import annotations

import os
import subprocess
import sys
import traceback
from typing import NoReturn

import allcheck
import pytest

from . import gpus, installation, options

# "allcheck mock" leaves interrupts and the exit status to pytest if this holds its own process id.
_PID_VARIABLE = "_ALLCHECK_PYTEST_PID"
_LAUNCHER_SIZES = ("LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
_BAD_USAGE = 2


def has_restarted() -> bool:
    """Whether the plug-in started the mock that this process runs on."""
    return _PID_VARIABLE in os.environ


def is_in_test() -> bool:
    """Whether a test has started this pytest, and not by way of "allcheck mock". Call it before any test of this one runs."""
    return os.environ.get("PYTEST_CURRENT_TEST", "") not in ("", os.environ.get("_ALLCHECK_OUTER_TEST"))


def is_whole_program() -> bool:
    """Whether the pytest command is running, and not pytest.main() in a program that has more to do."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_globals.get("__name__") != "_pytest.config":
            continue
        if frame.f_code.co_name in ("console_main", "_console_main"):
            return True
        if frame.f_code.co_name == "main":
            return frame.f_back is not None and frame.f_back.f_code.co_name == "console_main"
    return False


def restart_if_wanted(config: pytest.Config) -> str:
    """Does not return if it restarts. Otherwise it returns why a machine with no GPU gets no mock ones, or "" if that needs no saying.

    Raises UsageError if the user has asked for the mock, or for a fault, and would not get it.
    """
    mode = options.mode(config)
    given = config.known_args_namespace
    is_worker = "PYTEST_XDIST_WORKER" in os.environ and not is_in_test()
    if mode == "off" or given.help or given.version or is_worker:
        return ""
    has_fault = bool(options.value_of(config, "allcheck_fault"))
    if allcheck.on_mock():
        if has_fault and not has_restarted() and not is_in_test():
            raise pytest.UsageError('allcheck: the mock is running already, so give the fault to "allcheck mock" as --mock-fault')
        return ""
    is_required = mode == "on" or has_fault
    if not is_required and (is_in_test() or gpus.machine_has_one()):
        return ""

    command = installation.command()
    flags = options.mock_flags(config)
    obstacle = _obstacle_to_restart() or _obstacle_to_mock(command, flags)
    if command is not None and not obstacle:
        _restart(command, flags)
    if is_required:
        raise pytest.UsageError(f"allcheck: cannot run on mock GPUs: {obstacle}")
    return obstacle


def _obstacle_to_restart() -> str:
    if not is_whole_program():
        return 'pytest.main() cannot restart its program: run that under "allcheck mock --"'
    if any(os.environ.get(name, "1") != "1" for name in _LAUNCHER_SIZES):
        return 'each copy of pytest would get a mock of its own: run their launcher under "allcheck mock --"'
    return ""


def _obstacle_to_mock(command: str | None, flags: list[str]) -> str:
    """Has the mock's libraries built, if they are not yet. Raises UsageError for a bad flag or setting."""
    if command is None:
        return "the allcheck command is not installed"
    try:
        built = _run(command, "mock", "--print-prefix")
    except OSError as error:
        return str(error)
    if built.returncode != 0:
        return built.stderr.strip().removeprefix("allcheck: ")
    tried = _run(command, "mock", *flags, "--", "true")
    if tried.returncode == _BAD_USAGE:
        raise pytest.UsageError(tried.stderr.strip())
    return ""


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")


def _with_report_dir_joined(arguments: list[str]) -> list[str]:
    """pytest chooses its rootdir and ini file before it knows our options, and would take a folder that exists for one of tests."""
    joined: list[str] = []
    for argument in arguments:
        if joined[-1:] == ["--allcheck-report-dir"]:
            joined[-1] += "=" + argument
        else:
            joined.append(argument)
    return joined


def _restart(command: str, flags: list[str]) -> NoReturn:
    sys.stdout.flush()
    sys.stderr.flush()
    pytest_command = [sys.executable, *_with_report_dir_joined(sys.orig_argv[1:])]
    environment = {**os.environ, _PID_VARIABLE: str(os.getpid())}
    os.execve(command, [command, "mock", "--allow-queries-only", *flags, "--", *pytest_command], environment)
