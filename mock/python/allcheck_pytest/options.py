"""The plug-in's options and ini keys."""

from __future__ import annotations

import math
from typing import NamedTuple

import pytest

MODES = {
    "auto": "run on mock GPUs if the machine has no NVIDIA GPU (default)",
    "on": "always run on mock GPUs",
    "off": "do not start the mock",
}


class Setting(NamedTuple):
    """A flag of "allcheck mock", which pytest takes as the option --allcheck-NAME and the ini key allcheck_NAME."""

    name: str
    flag: str
    # It is None for a switch.
    metavar: str | None
    help: str

    @property
    def key(self) -> str:
        return "allcheck_" + self.name.replace("-", "_")


SETTINGS = (
    Setting("gpus", "--mock-devices", "N", "the number of mock GPUs (default 8)"),
    Setting("fault", "--mock-fault", "FAULT", "a fault or an outage to inject, such as bitflip:rank=1"),
    Setting("timeout", "--timeout", "DURATION", "how long a rank may wait for one that is late (default 30s)"),
    Setting("seed", "--seed", "N", "vary the order in which ranks and streams advance"),
    Setting("report-dir", "--report-dir", "DIR", "a folder for the mock's own reports and its timeline"),
    Setting("allow-leaks", "--allow-leaks", None, "list what was never released, but fail no test for it"),
    Setting("allow-overlap", "--allow-overlap", None, "warn of overlapping buffers, and run the call"),
    Setting("skip-kernels", "--skip-kernels", None, "accept kernel launches without running them"),
    Setting("plain-torch", "--plain-torch", None, "leave PyTorch as it is, so that it computes nothing on the mock GPUs"),
)


def declare(parser: pytest.Parser) -> None:
    group = parser.getgroup("allcheck", "mock GPUs (allcheck)")
    # Each mode is an option of its own, since one whose value is optional would take a path that follows it.
    group.addoption("--allcheck", dest="allcheck", action="store_const", const="on", help="the same as --allcheck=on")
    for name, meaning in MODES.items():
        group.addoption(f"--allcheck={name}", dest="allcheck", action="store_const", const=name, help=meaning)
    parser.addini("allcheck", "when to run on mock GPUs: auto, on or off", default="auto")
    for setting in SETTINGS:
        option = "--allcheck-" + setting.name
        if setting.metavar is None:
            group.addoption(option, dest=setting.key, action="store_true", help=setting.help)
            parser.addini(setting.key, setting.help, type="bool", default=False)
        else:
            group.addoption(option, dest=setting.key, metavar=setting.metavar, help=setting.help)
            parser.addini(setting.key, setting.help, default="")
    parser.addini("allcheck_ranks_timeout", "the seconds that a test on ranks may take; 0 for no limit (default 300)", default="300")


def value_of(config: pytest.Config, key: str) -> str | bool:
    """Returns the option's value or else the ini key's. It works before the command line has been parsed in full."""
    try:
        value: str | bool = getattr(config.known_args_namespace, key, None) or config.getini(key)
    except (TypeError, ValueError) as error:
        raise pytest.UsageError(f"{key}: {error}") from None
    return value


def mode(config: pytest.Config) -> str:
    """Returns a key of MODES."""
    chosen = value_of(config, "allcheck")
    if chosen not in MODES:
        raise pytest.UsageError(f"the ini key allcheck is {chosen!r}: want auto, on or off")
    return str(chosen)


def mock_flags(config: pytest.Config) -> list[str]:
    """Returns the flags of "allcheck mock" that the user has chosen. That command checks their values."""
    flags = []
    for setting in SETTINGS:
        value = value_of(config, setting.key)
        if value:
            flags.append(setting.flag if setting.metavar is None else f"{setting.flag}={value}")
    return flags


def ranks_timeout(config: pytest.Config) -> float:
    text = value_of(config, "allcheck_ranks_timeout")
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds >= 0:
        raise pytest.UsageError(f"the ini key allcheck_ranks_timeout is {text!r}: want a number of seconds")
    return seconds
