"""The helper's side of the socket to its rank: lines of JSON, each followed by any bytes that it announces."""

from __future__ import annotations

import base64
import itertools
import json
import queue
import socket
import threading

from allcheck_messages import Answer, ErrorKind, FromHelper, Question, Reply, Request

SOCKET_FD = 3


class Refusal(Exception):
    """An error whose kind is known, and whose message needs no traceback."""

    def __init__(self, kind: ErrorKind, message: str) -> None:
        super().__init__(message)
        self.kind: ErrorKind = kind


class Wire:
    """One thread reads. Any may reply, and any other may use the rank's store."""

    def __init__(self) -> None:
        self._socket = socket.socket(fileno=SOCKET_FD)
        self._socket.set_inheritable(False)
        self._reader = self._socket.makefile("rb")
        self._writing = threading.Lock()
        self._question_ids = itertools.count(1)
        self._answers: dict[int, queue.SimpleQueue[Answer]] = {}

    def next_request(self) -> Request | None:
        """Wait for a request, and meanwhile hand on the store's answers. Return None once the rank has gone."""
        for line in self._reader:
            message: Request | Answer = json.loads(line)
            if message["op"] != "answer":
                return message
            self._answers.pop(message["id"]).put(message)
        return None

    def read_into(self, target: memoryview) -> None:
        """Fill the target with the bytes that follow the last request."""
        if self._reader.readinto(target) != len(target):
            raise EOFError

    def reply(self, reply: Reply, data: memoryview | None = None) -> None:
        """Send the reply, and then the data."""
        self._send({"reply": reply}, data)

    def store_set(self, key: str, value: bytes) -> None:
        """Publish a value to every rank."""
        encoded = base64.b64encode(value).decode()
        self._ask({"id": next(self._question_ids), "store": "set", "key": key, "value": encoded})

    def store_get(self, key: str) -> bytes:
        """Wait for a key's value. Raise a Refusal if the rank's timeout passes first."""
        answer = self._ask({"id": next(self._question_ids), "store": "get", "key": key, "value": ""})
        return base64.b64decode(answer["value"] or "")

    def _ask(self, question: Question) -> Answer:
        answers: queue.SimpleQueue[Answer] = queue.SimpleQueue()
        self._answers[question["id"]] = answers
        self._send({"question": question})
        answer = answers.get()
        if answer["error"]:
            raise Refusal("timeout", answer["error"])
        return answer

    def _send(self, message: FromHelper, data: memoryview | None = None) -> None:
        with self._writing:
            self._socket.sendall(json.dumps(message).encode() + b"\n")
            if data:
                self._socket.sendall(data)
