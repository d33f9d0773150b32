"""What torch.distributed knows of the group that it is creating, and does not tell the backend."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from . import hub
from .calls import words
from .group import Group

# A name that is a hash is cut to so many digits.
_HASH_DIGITS = 8


@dataclass
class Creation:
    # The program's call, as in "new_group", and the ranks that it lists.
    function: str = "ProcessGroupNCCL"
    ranks: object = ""
    description: str | None = None
    # The default group, while new_group is making one of its ranks.
    world: Group | None = None
    # Whether only its members take part.
    is_local: bool = False

    @property
    def words(self) -> hub.Words:
        return words(self.function, f"{self.function}({self.ranks})")

    def group_name(self, torch_name: str, job_ranks: Sequence[int]) -> str:
        """Returns what messages call it, as in "mesh_tp of ranks 0-1". The default group lists no ranks."""
        if not job_ranks:
            return "default_pg" if torch_name in ("", "0") else torch_name
        name = self.description if self.description not in (None, "", "undefined") else f"#{torch_name[:_HASH_DIGITS]}"
        if len(job_ranks) == 1:
            return f"{name} of rank {job_ranks[0]}"
        is_run = list(job_ranks) == list(range(job_ranks[0], job_ranks[0] + len(job_ranks)))
        return f"{name} of ranks " + (f"{job_ranks[0]}-{job_ranks[-1]}" if is_run else ", ".join(map(str, job_ranks)))


_thread = threading.local()


def current() -> Creation:
    return getattr(_thread, "creation", None) or Creation()


@contextlib.contextmanager
def during(creation: Creation) -> Iterator[None]:
    outer = current()
    _thread.creation = creation
    try:
        yield
    finally:
        _thread.creation = outer
