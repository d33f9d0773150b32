"""Runs code just before or after a module's own, whenever the program comes to import that."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # a Python that is too old for this must still get to the refusal of its torch
    Hook = Callable[[ModuleType], None]

_before: dict[str, list[Hook]] = {}
_after: dict[str, list[Hook]] = {}
# The modules that the other finders are being asked for.
_sought: set[str] = set()


def before(name: str, hook: Hook) -> None:
    """The hook gets the module while that is still empty. It is not called if the module has been imported already."""
    _before.setdefault(name, []).append(hook)


def after(name: str, hook: Hook) -> None:
    """The hook is not called if the module's import is over already."""
    _after.setdefault(name, []).append(hook)


def find_with_hooks(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    """Returns the spec that the other finders give, whose loader then runs the hooks. To find a module alone runs none."""
    if name in _sought:
        return None
    _sought.add(name)
    try:
        specs = (finder.find_spec(name, path) for finder in sys.meta_path if hasattr(finder, "find_spec"))
        spec = next((spec for spec in specs if spec is not None), None)
    finally:
        _sought.remove(name)
    if spec is None or spec.loader is None:
        return spec
    execute = spec.loader.exec_module

    def execute_with_hooks(module: ModuleType) -> None:
        for hook in _before.pop(module.__name__, []):
            hook(module)
        execute(module)
        for hook in _after.pop(module.__name__, []):
            hook(module)

    spec.loader.exec_module = execute_with_hooks  # type: ignore[method-assign]
    return spec


class Finder:
    """Belongs first in sys.meta_path."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return find_with_hooks(name, path) if name in _before or name in _after else None
