"""The mock's hub, through the C library that its other clients use. c/client/process_groups.c has the other side."""

from __future__ import annotations

import ctypes
import enum
from collections.abc import Sequence
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from . import sites, threads

# This package is in the folder "python" of the libraries. A script may have set LD_LIBRARY_PATH afresh.
LIBRARIES = Path(__file__).parents[2]
library = ctypes.CDLL(str(LIBRARIES / "liballcheck-mock.so"))


class Kind(enum.IntEnum):
    """The kinds of call, as ccl.Kind numbers them."""

    ALL_REDUCE = 0
    REDUCE = 1
    BROADCAST = 2
    ALL_GATHER = 3
    REDUCE_SCATTER = 4
    GATHER = 6
    SCATTER = 7
    SEND = 8
    RECV = 9
    BARRIER = 10


# From wire.Mode.
_BLOCK, _BLOCK_ALONE, _POLL = range(3)


class Words(ctypes.Structure):
    """wire.Words."""

    _fields_ = (("name", c_char_p), ("text", c_char_p), ("dtype", c_char_p), ("shape", c_char_p))


class ProcessGroup(ctypes.Structure):
    """wire.ProcessGroup."""

    _fields_ = (("name", c_char_p), ("timeout", c_int64))


class Call(ctypes.Structure):
    """struct group_call."""

    _fields_ = (
        *((name, c_int64) for name in ("kind", "count", "dtype", "op", "root_or_peer")),
        *((name, c_void_p) for name in ("send", "recv", "scalar")),
        ("words", Words),
        ("site", c_char_p),
    )


class Failure(Exception):
    """The hub has refused a request, or a call has failed. The text is the hub's, and is a finding's if there is one."""


def declare(owner: ctypes.CDLL, name: str, result: Any, *arguments: Any) -> Any:
    function = getattr(owner, name)
    function.restype = result
    function.argtypes = arguments
    return function


def _request(name: str, *arguments: Any) -> Any:
    return declare(library, f"acmock_{name}", c_int, *arguments)


_handles = POINTER(c_int64)
_last_error = declare(library, "acmock_last_error", c_char_p)
_join = _request("group_join", c_char_p, POINTER(ProcessGroup), c_int, c_int, c_int, c_int, c_char_p, _handles)
_new = _request("group_new", c_int64, POINTER(ProcessGroup), _handles, c_size_t, POINTER(Words), c_char_p, _handles)
_announce = _request("group_announce", c_int64, c_char_p, POINTER(Words), c_bool, c_int, c_char_p)
_use_gpu = _request("group_use_gpu", c_int64, c_int, c_int, POINTER(Words), c_int, c_char_p)
_await = _request("group_await", c_int64, c_int, c_char_p)
_destroy = _request("group_destroy", c_int64, c_int, c_char_p)
_abort = _request("group_abort", c_int64, c_char_p)
_buffer = _request("group_buffer", c_size_t, POINTER(c_void_p))
_stream = _request("group_stream", c_int, _handles)
_sync = _request("group_sync", c_int64, c_int, c_char_p, POINTER(c_int))
_launch = _request("group_launch", c_int64, c_int64, POINTER(Call), c_size_t, _handles, c_size_t, c_bool)


def encode(text: str) -> bytes:
    return text.encode(errors="replace")


def _site() -> bytes:
    return encode(sites.site())


def _blocking() -> int:
    return _BLOCK_ALONE if threads.is_alone() else _BLOCK


def last_error() -> str:
    return str(_last_error().decode(errors="replace"))


def _check(status: int) -> None:
    if status != 0:
        raise Failure(last_error())


def _array(numbers: Sequence[int]) -> ctypes.Array[c_int64]:
    return (c_int64 * len(numbers))(*numbers)


def report_misuse(problem: str, is_refusal: bool = False) -> str:
    """Records a finding at the program's line, and returns its text. A refusal is a call for which torch raises on a GPU too."""
    report = library.acmock_refuse if is_refusal else library.acmock_report
    report(_site(), b"%s", encode(problem))
    return last_error()


def report_warning(problem: str) -> None:
    """Has a problem at the program's line listed. It does not fail the run."""
    library.acmock_warn(encode(problem), _site())


def report_unsupported(feature: str, advice: str = "") -> str:
    """Records that the program needs what the mock lacks, and returns the text of that."""
    library.acmock_unsupported(_site(), encode(feature), encode(advice))
    return last_error()


def note_kernels() -> None:
    _check(library.acmock_note_kernels())


# Each of the following makes the request of package wire that it is named for, at the program's line, and raises Failure.


def join_group(address: str, group: ProcessGroup, rank: int, size: int, job_rank: int, device: int) -> int:
    comm = c_int64()
    _check(_join(encode(address), group, rank, size, job_rank, device, _site(), comm))
    return comm.value


def new_subgroup(parent: int, group: ProcessGroup, ranks: Sequence[int], words: Words) -> int:
    comm = c_int64()
    _check(_new(parent, group, _array(ranks), len(ranks), words, _site(), comm))
    return comm.value


def announce_group(comm: int, terms: str, words: Words, waits: bool) -> None:
    _check(_announce(comm, encode(terms), words, waits, _blocking(), _site()))


def use_gpu(comm: int, device: int, peer: int | None, words: Words) -> None:
    _check(_use_gpu(comm, device, -1 if peer is None else peer, words, _blocking(), _site()))


def await_comm(comm: int) -> None:
    _check(_await(comm, _blocking(), _site()))


def destroy_comm(comm: int) -> None:
    _check(_destroy(comm, _blocking(), _site()))


def abort_comm(comm: int) -> None:
    _check(_abort(comm, _site()))


def alloc(size: int) -> int:
    """Returns the address of memory that the hub shares. It is never released."""
    pointer = c_void_p()
    _check(_buffer(size, byref(pointer)))
    return pointer.value or 0


def new_stream(device: int) -> int:
    stream = c_int64()
    _check(_stream(device, stream))
    return stream.value


def enqueue(comm: int, stream: int, calls: ctypes.Array[Call], after: Sequence[int], is_concurrent: bool) -> None:
    _check(_launch(comm, stream, calls, len(calls), _array(after), len(after), is_concurrent))


class Progress(enum.IntEnum):
    """enum group_progress."""

    PENDING = 0
    COMPLETE = 1
    ABORTED = 2


def sync_stream(stream: int, waits: bool) -> Progress:
    progress = c_int()
    _check(_sync(stream, _blocking() if waits else _POLL, _site(), progress))
    return Progress(progress.value)
