"""Python runs this at its start under "allcheck mock". It acts only if unittest or torch is ever imported:
it has the first say which test is running, and gives the second the mock's GPUs.

It hides any other module of this name, and so runs that too.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader

TYPE_CHECKING = False  # importing typing would slow every interpreter's start
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType
    from unittest import TestCase, TestResult

TEST_VARIABLE = "ALLCHECK_CURRENT_TEST"


def is_in_pytest() -> bool:
    return os.environ.get("PYTEST_CURRENT_TEST", "") not in ("", os.environ.get("_ALLCHECK_OUTER_TEST"))


def name_tests(case: ModuleType) -> None:
    """Wraps TestCase.run, which spans a test's setUp, tearDown and cleanups."""
    run_unnamed = case.TestCase.run

    def run(self: TestCase, result: TestResult | None = None) -> object:
        if is_in_pytest():
            return run_unnamed(self, result)
        outer = os.environ.get(TEST_VARIABLE, "")
        os.environ[TEST_VARIABLE] = self.id().replace("__main__.", "", 1).replace("\0", "")
        try:
            return run_unnamed(self, result)
        finally:
            os.environ[TEST_VARIABLE] = outer

    case.TestCase.run = run


class UnittestLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        name_tests(module)


class UnittestFinder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "unittest.case":
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec is not None and isinstance(spec.loader, SourceFileLoader):
            spec.loader = UnittestLoader(name, spec.loader.path)
        return spec


class TorchFinder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "torch" or not os.environ.get("_ALLCHECK_MOCK_TORCH"):
            return None
        from allcheck_pytorch import loader

        return loader.find_torch(path)


def run_hidden_namesake() -> None:
    """Looks only past this module's folder, since the namesake may be that of an outer run, which does the same."""
    folder = os.path.dirname(os.path.abspath(__file__))
    last = max((i for i, entry in enumerate(sys.path) if os.path.abspath(entry) == folder), default=len(sys.path))
    spec = PathFinder.find_spec(__name__, sys.path[last + 1 :])
    if spec is None or spec.loader is None:
        return
    from importlib.util import module_from_spec

    module = module_from_spec(spec)
    sys.modules[__name__] = module
    spec.loader.exec_module(module)


if "unittest.case" in sys.modules:
    name_tests(sys.modules["unittest.case"])
else:
    sys.meta_path.insert(0, UnittestFinder())
sys.meta_path.insert(0, TorchFinder())
run_hidden_namesake()
