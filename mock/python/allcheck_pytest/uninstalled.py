"""The entry point that "allcheck mock" puts on PYTHONPATH. It loads the plug-in where the wheel is not installed.

Any pytest that runs on the mock imports it, however old that or its Python is.
"""

import sys

import pytest

_OLDEST_PYTHON = (3, 10)
_OLDEST_PYTEST = (7, 4)


def pytest_addoption(pluginmanager: "pytest.PytestPluginManager") -> None:
    if sys.version_info < _OLDEST_PYTHON or getattr(pytest, "version_tuple", (0,)) < _OLDEST_PYTEST:
        return
    from . import installation

    if installation.wheel() is None and not pluginmanager.has_plugin("allcheck"):
        from . import plugin

        if not pluginmanager.is_registered(plugin):
            pluginmanager.register(plugin, "allcheck")
