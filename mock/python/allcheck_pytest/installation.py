"""Finds what the wheel has installed."""

from __future__ import annotations

import importlib.metadata
import os
import shutil


def wheel() -> importlib.metadata.Distribution | None:
    """Returns None if this Python does not have it."""
    try:
        return importlib.metadata.distribution("allcheck")
    except importlib.metadata.PackageNotFoundError:
        return None


def command() -> str | None:
    """Returns the path of the wheel's own allcheck, which is on PATH only in an activated environment. Failing that, PATH decides."""
    installed = wheel()
    if installed is not None:
        recorded = [str(file) for file in installed.files or () if file.name == "allcheck"]
        for name in [*recorded, "bin/allcheck"]:  # "pip install --target" records a wrong path
            path = os.path.normpath(str(installed.locate_file(name)))
            if os.path.isfile(path):
                return path
    return shutil.which("allcheck")
