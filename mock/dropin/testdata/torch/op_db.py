"""Holds each entry of torch's op_db on a mock GPU against the CPU: its results, what it does to its inputs, and its gradients.

    allcheck mock -- python op_db.py [--every N] [--samples N] [--dtype float32] [NAME...]

It prints each entry that is not right, and counts. It fails if any result is wrong, or if fewer than 98% of the entries are right.
An entry counts if op_db says that CUDA has it for the type. One that only CUDA has cannot be compared, and so is not right.
"""

from __future__ import annotations

import argparse
import collections
import enum
import faulthandler
import itertools
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree

MIN_SHARE = 0.98
# Not the current device, so that a result which is left on that one is found.
GPU = torch.device("cuda", 1)
# Their results hold whatever was in memory.
UNINITIALIZED = {"empty", "empty_like", "empty_permuted", "empty_strided", "new_empty", "new_empty_strided"}
# On a GPU too, these take a CPU tensor at this place among their arguments, of which the input is the first.
CPU_ARGUMENTS = {"tensor_split": 1}


class Outcome(enum.Enum):
    RIGHT = "right"
    # The mock's results are not the CPU's.
    WRONG = "wrong"
    # The mock raises an error, and the CPU does not.
    RAISES = "raise"
    # The CPU computes no sample of it.
    UNCOMPARED = "cannot be compared"


@dataclass
class Passes:
    """Counts the samples' passes, forward and backward."""

    compared: int = 0
    # Those in which the CPU itself raises an error.
    without_reference: int = 0


class Mismatch(Exception):
    pass


def copy_to(device: torch.device, value: Any) -> Any:
    """Keeps a tensor's strides and its whole storage, which as_strided and the like can see."""
    if isinstance(value, torch.device) or (isinstance(value, str) and value.partition(":")[0] in ("cpu", "cuda")):
        return device
    if not isinstance(value, torch.Tensor):
        return value
    if value.layout != torch.strided or value.is_conj() or value.is_neg():
        return value.detach().to(device, copy=True).requires_grad_(value.requires_grad)
    whole = torch.empty(0, dtype=value.dtype).set_(value.untyped_storage()).to(device, copy=True)
    return whole.as_strided(value.shape, value.stride(), value.storage_offset()).detach().requires_grad_(value.requires_grad)


def tensors_in(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in pytree.tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def gradients(results: Any, inputs: Any) -> Any:
    outputs = [output.to_dense() for output in tensors_in(results) if output.requires_grad]
    leaves = [leaf for leaf in tensors_in(inputs) if leaf.requires_grad and leaf.is_leaf]
    if not outputs or not leaves:
        return ()
    weights = [torch.linspace(0.5, 1.5, output.numel()).reshape(output.shape).to(output) for output in outputs]
    return torch.autograd.grad(outputs, leaves, weights, allow_unused=True)


def evaluate(entry: Any, sample: Any, device: torch.device) -> Iterator[Any]:
    """Yields the results with the inputs as the op has left them, and then the gradients."""
    arguments, options = pytree.tree_map(lambda value: copy_to(device, value), ([sample.input, *sample.args], sample.kwargs))
    if entry.name in CPU_ARGUMENTS:
        arguments[CPU_ARGUMENTS[entry.name]] = (sample.input, *sample.args)[CPU_ARGUMENTS[entry.name]]
    torch.manual_seed(0)
    results = entry(*arguments, **options)
    inputs = [tensor for tensor in tensors_in((arguments, options)) if tensor.device == device]
    yield results, inputs if entry.name not in CPU_ARGUMENTS else []
    yield gradients(results, inputs)


def compare(entry: Any, found: Any, wanted: Any) -> None:
    found, wanted = pytree.tree_leaves(found), pytree.tree_leaves(wanted)
    if len(found) != len(wanted):
        raise Mismatch(f"there are {len(found)} results, and the CPU has {len(wanted)}")
    for own, other in zip(found, wanted):
        if isinstance(own, torch.Tensor):
            if entry.name in UNINITIALIZED:
                own, other = torch.zeros_like(own), torch.zeros_like(other)
            own = own.cpu()
        try:
            torch.testing.assert_close(own, other, equal_nan=True)
        except (AssertionError, TypeError) as error:
            raise Mismatch(" ".join(str(error).split())) from None


def check_devices(sample: Any, results: Any) -> None:
    """A call that is given nothing on a device, such as torch.arange(3), makes a CPU tensor."""
    given = pytree.tree_leaves((sample.input, sample.args, sample.kwargs))
    is_placed = any(isinstance(value, (torch.Tensor, torch.device)) for value in given) or sample.kwargs.get("device") is not None
    for tensor in tensors_in(results):
        if is_placed and tensor.device != GPU:
            raise Mismatch(f"a result is on {tensor.device}")


def judge(entry: Any, dtype: torch.dtype, most: int | None, passes: Passes) -> tuple[Outcome, str]:
    """Also returns what is amiss."""
    if entry.name.startswith("jiterator"):
        return Outcome.UNCOMPARED, "it is a kernel in CUDA C++, which the mock refuses"
    is_differentiable = entry.supports_autograd and dtype in entry.supported_backward_dtypes("cuda")
    earlier, why = passes.compared, "it has no samples"
    for sample in itertools.islice(entry.sample_inputs("cpu", dtype, requires_grad=is_differentiable), most):
        on_cpu, on_gpu = evaluate(entry, sample, torch.device("cpu")), evaluate(entry, sample, GPU)
        for direction in ("forward", "backward"):
            try:
                wanted = next(on_cpu)
            except Exception as error:
                why = f"the CPU raises {type(error).__name__}: {str(error).partition('. ')[0]}"
                passes.without_reference += 1
                break
            try:
                found = next(on_gpu)
                if entry.name != "cpu":
                    check_devices(sample, found)
                compare(entry, found, wanted)
            except Mismatch as mismatch:
                return Outcome.WRONG, f"{direction}: {mismatch}"
            except Exception as error:
                return Outcome.RAISES, f"{direction}: {error!r}"
            passes.compared += direction == "forward" or len(wanted) > 0
    return (Outcome.RIGHT, "") if passes.compared > earlier else (Outcome.UNCOMPARED, why)


def plant_fault() -> None:
    """Gives tanh a backward kernel for CUDA that is slightly off."""
    torch.library.impl("aten::tanh_backward", "CUDA", lambda gradient, output: gradient * (1.001 - output * output))


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", help="check only these entries")
    parser.add_argument("--every", type=int, default=1, help="check only every Nth entry")
    parser.add_argument("--samples", type=int, help="check only the first N samples of each entry")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--plant-fault", action="store_true", help="make tanh's gradient wrong, to see that it is found")
    parser.add_argument("--verbose", action="store_true", help="name each entry before it runs, to find one that crashes")
    options = parser.parse_args()
    faulthandler.enable()
    warnings.simplefilter("ignore")
    if options.plant_fault:
        plant_fault()

    dtype = getattr(torch, options.dtype)
    entries = [entry for entry in op_db if dtype in entry.supported_dtypes("cuda")]
    chosen = [entry for entry in entries if not options.names or entry.name in options.names][:: options.every]
    counts: collections.Counter[Outcome] = collections.Counter()
    passes = Passes()
    for entry in chosen:
        if options.verbose:
            print(entry.full_name, flush=True)
        outcome, why = judge(entry, dtype, options.samples, passes)
        counts[outcome] += 1
        if outcome != Outcome.RIGHT:
            print(f"{outcome.name} {entry.full_name}: {why[:250]}", flush=True)
    summary = ", ".join(f"{counts[outcome]} {outcome.value}" for outcome in Outcome)
    print(f"torch {torch.__version__}: of {len(chosen)} entries ({len(entries)} have {options.dtype}), {summary}")
    print(f"{passes.compared} passes were compared, and in {passes.without_reference} more the CPU raises an error")
    return int(counts[Outcome.WRONG] > 0 or counts[Outcome.RIGHT] < max(1, MIN_SHARE * len(chosen)))


if __name__ == "__main__":
    sys.exit(main())
