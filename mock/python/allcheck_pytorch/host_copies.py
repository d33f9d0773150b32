"""Words the mistake that native/host_copies.cpp finds. The program goes on after it, as it would on a GPU."""

from __future__ import annotations

import os

from . import hub, sites

# Each line is reported once in each test, however often it runs and however many ops it has.
_reported: set[tuple[str | None, ...]] = set()


def report_early_use(op: str) -> None:
    """Leaves out a use by torch's own FSDP or the like, since the program could not cure it."""
    key = (sites.site(), os.environ.get("PYTEST_CURRENT_TEST"), os.environ.get("ALLCHECK_CURRENT_TEST"))
    if key in _reported or sites.is_in_torch_distributed():
        return
    _reported.add(key)
    name = "item" if op == "_local_scalar_dense" else op
    hub.report_misuse(f"{name} uses a CPU tensor that a copy with non_blocking=True may still be filling: synchronize() is missing")
