"""Words the mistake that native/host_copies.cpp finds. The program goes on after it, as it would on a GPU."""

from __future__ import annotations

from . import findings, sites


def report_early_use(op: str) -> None:
    """Leaves out a use by torch's own FSDP or the like, since the program could not cure it."""
    if sites.caller() == sites.Caller.TORCH_DISTRIBUTED:
        return
    name = "item" if op == "_local_scalar_dense" else op
    problem = f"{name} uses a CPU tensor that a copy with non_blocking=True may still be filling: synchronize() is missing"
    findings.report_once(problem, kind="early use")
