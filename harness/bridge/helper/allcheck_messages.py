"""The messages between a rank and its helper. Each travels as one line of JSON.

../messages.go has a struct for each, with the same name and fields, and a test holds the two files together.
Buffers, streams and communicators go by their handles.
"""

from __future__ import annotations

from typing import Literal, TypedDict, Union


class Window(TypedDict):
    """Some of a buffer's bytes."""

    buffer: int
    offset: int
    size: int


class CallMessage(TypedDict):
    """A collective, a transfer or a copy. A side that the call does not use has a window of size 0."""

    kind: str
    comm: int
    stream: int
    send: Window
    recv: Window
    count: int
    dtype: str
    op: str
    root: int
    peer: int


class OpenRequest(TypedDict):
    """The first request, which loads the library. Its result is a Description. The times are in seconds."""

    op: Literal["open"]
    id: int
    library: str
    backend: str
    torch_device: str
    torch_import: str
    exact_shapes: bool
    rank: int
    size: int
    local_rank: int
    local_size: int
    address: str
    timeout: float
    transfer_poll: float
    marker_sweep: float


class AllocRequest(TypedDict):
    """Its result is a Created."""

    op: Literal["alloc"]
    id: int
    size: int
    on_host: bool


class FreeRequest(TypedDict):
    op: Literal["free"]
    id: int
    buffer: int


class WriteRequest(TypedDict):
    """The window's bytes follow it."""

    op: Literal["write"]
    id: int
    window: Window


class ReadRequest(TypedDict):
    """The window's bytes follow its reply, unless that is a failure."""

    op: Literal["read"]
    id: int
    window: Window


class NewStreamRequest(TypedDict):
    """Its result is a Created."""

    op: Literal["new_stream"]
    id: int


class SyncRequest(TypedDict):
    """Its reply waits for the stream's calls, and is a failure if one of them has failed."""

    op: Literal["sync"]
    id: int
    stream: int


class DestroyStreamRequest(TypedDict):
    op: Literal["destroy_stream"]
    id: int
    stream: int


class ConnectRequest(TypedDict):
    """The ranks meet under the key in the store. Its result is a Joined."""

    op: Literal["connect"]
    id: int
    key: str
    rank: int
    size: int


class SplitRequest(TypedDict):
    """Its result is a Joined, which is all zeros for a rank with no color."""

    op: Literal["split"]
    id: int
    comm: int
    color: int
    order: int


class DestroyRequest(TypedDict):
    op: Literal["destroy"]
    id: int
    comm: int


class AbortRequest(TypedDict):
    op: Literal["abort"]
    id: int
    comm: int


class EnqueueRequest(TypedDict):
    """One group of calls. Its reply does not wait for them."""

    op: Literal["enqueue"]
    id: int
    calls: list[CallMessage]


Request = Union[
    OpenRequest,
    AllocRequest,
    FreeRequest,
    WriteRequest,
    ReadRequest,
    NewStreamRequest,
    SyncRequest,
    DestroyStreamRequest,
    ConnectRequest,
    SplitRequest,
    DestroyRequest,
    AbortRequest,
    EnqueueRequest,
]


class Description(TypedDict):
    """What the helper has learnt about its library."""

    name: str
    transport: str
    # Where the arithmetic is done, and where the buffers are: the ordinal is -1 for the host.
    device: str
    ordinal: int
    kinds: list[str]
    # The ops of each dtype that the library takes.
    dtypes: dict[str, list[str]]
    split: bool
    host_memory: bool
    emulated: list[str]
    notes: list[str]


class Created(TypedDict):
    handle: int


class Joined(TypedDict):
    handle: int
    rank: int
    size: int


Result = Union[Description, Created, Joined, None]

# The empty one is for an error of no kind.
ErrorKind = Literal["unavailable", "invalid", "memory", "timeout", "remote", ""]


class Failure(TypedDict):
    kind: ErrorKind
    message: str


class Reply(TypedDict):
    """The end of the request with the same id."""

    id: int
    result: Result
    failure: Failure | None


class Question(TypedDict):
    """The helper's use of the rank's store. The value is in base64, and empty in a get."""

    id: int
    store: Literal["set", "get"]
    key: str
    value: str


class Answer(TypedDict):
    """The value that the question with the same id asked for, if any, in base64. The error is empty unless the store failed."""

    op: Literal["answer"]
    id: int
    value: str | None
    error: str


class FromHelper(TypedDict, total=False):
    """Any message that the helper sends. It has one of these."""

    reply: Reply
    question: Question
