"""Runs a program's many checks in one process, since importing torch is slow. Its arguments, if any, name the checks to run."""

from __future__ import annotations

import contextlib
import copy
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils import _pytree as pytree

_checks: list[Callable[[], None]] = []


def check(function: Callable[[], None]) -> Callable[[], None]:
    _checks.append(function)
    return function


def run() -> None:
    """A warning that is meant for the user fails its check."""
    warnings.simplefilter("error", UserWarning)
    chosen = [function for function in _checks if function.__name__ in sys.argv[1:] or len(sys.argv) == 1]
    failures = 0
    for function in chosen:
        torch.manual_seed(0)
        try:
            function()
        except Exception:
            failures += 1
            print(f"FAILED {function.__name__}\n{traceback.format_exc()}", flush=True)
    print(f"{len(chosen) - failures} passed, {failures} failed")
    sys.exit(failures > 0 or not chosen)


@contextlib.contextmanager
def raises(pattern: str, kind: type[Exception] = RuntimeError) -> Iterator[None]:
    try:
        yield
    except kind as error:
        assert re.search(pattern, str(error)), f"the error does not match {pattern!r}: {error}"
    else:
        raise AssertionError(f"no error was raised, and one with {pattern!r} was wanted")


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Is for what torch warns of on a GPU too."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def assert_close(found: Any, wanted: Any, tolerance: float = 1e-4) -> None:
    torch.testing.assert_close(found, wanted, check_device=False, check_dtype=False, atol=tolerance, rtol=tolerance)


def outcome(function: Callable[..., Any], inputs: Any, device: str, dtype: torch.dtype) -> list[Any]:
    """Returns the results of a function or a module on copies of the inputs, and then the gradients of the inputs and parameters."""

    def moved(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.detach().to(device, dtype, copy=True).requires_grad_() if tensor.is_floating_point() else tensor.to(device)

    inputs = pytree.tree_map_only(torch.Tensor, moved, inputs)
    leaves = [leaf for leaf in pytree.tree_leaves(inputs) if getattr(leaf, "requires_grad", False)]
    if isinstance(function, torch.nn.Module):
        function = copy.deepcopy(function).to(device, dtype)
        leaves += function.parameters()
    results = pytree.tree_leaves(function(*inputs))
    assert all(result.device == torch.device(device) for result in results), f"the results are on {[result.device for result in results]}"
    sum(result.float().sin().sum() for result in results).backward()
    return [*results, *(leaf.grad for leaf in leaves)]


def same_as_cpu(function: Callable[..., Any], *inputs: Any, dtype: torch.dtype = torch.float32, reference: Any = None) -> None:
    """The CPU computes in float32, and runs the reference if there is one."""
    tolerance = {torch.float32: 1e-4, torch.float16: 2e-2, torch.bfloat16: 1e-1}[dtype]
    assert_close(outcome(function, inputs, "cuda:1", dtype), outcome(reference or function, inputs, "cpu", torch.float32), tolerance)
