"""What a pending collective has in the hub: a stream of its own, and memory for its tensors. Both are used again and again."""

from __future__ import annotations

import collections
import functools
import os

from . import hub

_SMALLEST_BUFFER = 1 << 12

_idle_buffers: dict[int, list[int]] = collections.defaultdict(list)
_idle_streams: list[int] = []


@functools.cache
def home_device() -> int:
    """Returns where the hub has this process's groups and streams. It only labels them, and is the usual GPU of the rank."""
    local_rank = os.environ.get("LOCAL_RANK", "")
    return int(local_rank) % int(hub.library.acmock_visible_count()) if local_rank.isdecimal() else 0


class Staging:
    def __init__(self, size: int) -> None:
        self._room = max(_SMALLEST_BUFFER, 1 << (size - 1).bit_length())
        self.address = _take(_idle_buffers[self._room]) or hub.alloc(self._room)
        self.stream = _take(_idle_streams) or hub.new_stream(home_device())

    def release(self) -> None:
        """The hub must be done with it."""
        _idle_buffers[self._room].append(self.address)
        _idle_streams.append(self.stream)


def _take(idle: list[int]) -> int | None:
    try:
        return idle.pop()
    except IndexError:  # a look at its length first would race with other threads
        return None


def _forget_all() -> None:
    _idle_buffers.clear()
    _idle_streams.clear()
    home_device.cache_clear()


os.register_at_fork(after_in_child=_forget_all)
