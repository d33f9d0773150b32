"""The helper's side of the socket to its rank: lines of JSON, each followed by any bytes that it announces."""

from __future__ import annotations

import base64
import itertools
import json
import queue
import socket
import threading
from typing import Any

Message = dict[str, Any]

SOCKET_FD = 3


class Refusal(Exception):
    """An error of a kind that the Go side knows: unavailable, invalid, memory, timeout or remote."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Wire:
    """One thread reads. Any may write, or use the rendezvous store."""

    def __init__(self) -> None:
        self._socket = socket.socket(fileno=SOCKET_FD)
        self._socket.set_inheritable(False)
        self._reader = self._socket.makefile("rb")
        self._writing = threading.Lock()
        self._question_ids = itertools.count(1)
        self._answers: dict[int, queue.SimpleQueue[Message]] = {}

    def next_request(self) -> Message | None:
        """Return None once the rank has gone."""
        for line in self._reader:
            message: Message = json.loads(line)
            if message["op"] != "answer":
                return message
            self._answers.pop(message["id"]).put(message)
        return None

    def read_into(self, target: memoryview) -> None:
        if self._reader.readinto(target) != len(target):
            raise EOFError

    def send(self, message: Message, data: memoryview | None = None) -> None:
        with self._writing:
            self._socket.sendall(json.dumps(message).encode() + b"\n")
            if data:
                self._socket.sendall(data)

    def store_set(self, key: str, value: bytes) -> None:
        self._ask({"store": "set", "key": key, "value": base64.b64encode(value).decode()})

    def store_get(self, key: str) -> bytes:
        return base64.b64decode(self._ask({"store": "get", "key": key}).get("value", ""))

    def _ask(self, question: Message) -> Message:
        question["id"] = next(self._question_ids)
        answers = self._answers[question["id"]] = queue.SimpleQueue()
        self.send(question)
        answer = answers.get()
        if "error" in answer:
            raise Refusal("timeout", answer["error"])
        return answer
