"""Starts the ranks of one test, watches them, and ends them."""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pytest

from . import hub, processes, protocol
from .protocol import Assignment, Phase

# Every process of a job has this variable, with the job's folder as its value.
_MARK_VARIABLE = "_ALLCHECK_PYTEST_JOB"
# Its arguments are the rank's folder, and then the entries of sys.path.
_RANK_PROGRAM = """
import pathlib, sys
folder, *sys.path[:] = sys.argv[1:]
del sys.argv[1:]
from allcheck_pytest.rank import main
sys.exit(main(pathlib.Path(folder)))
"""
_POLL_SECONDS = 0.01


class RankProcess:
    """One rank, as the pytest that has started it sees it."""

    def __init__(self, number: int, folder: Path, process: subprocess.Popen[bytes]) -> None:
        self.number = number
        self.folder = folder
        self.process = process
        # These are as of the last look. The status is None while it runs, and negative for a signal.
        self.phases: list[Phase] = []
        self.status: int | None = None
        self.has_begun = False
        self._echoed = dict.fromkeys(protocol.STREAM_FILES, 0)

    def look(self) -> None:
        """Reads the status first, so that a rank which has ended has all its phases. It reaps nothing, so no other process can get the id."""
        ended = os.waitid(os.P_PID, self.process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if ended is not None:
            self.status = ended.si_status if ended.si_code == os.CLD_EXITED else -ended.si_status
        self.has_begun = (self.folder / protocol.PHASES_FILE).exists()
        *whole_lines, _ = self.read(protocol.PHASES_FILE).split("\n")
        self.phases = [json.loads(line) for line in whole_lines]

    def read(self, file: str) -> str:
        try:
            return (self.folder / file).read_text(errors="replace")
        except FileNotFoundError:
            return ""

    def echo(self, *, is_last: bool = False) -> None:
        """Prints the lines that the rank has printed since the last call."""
        for stream, file in protocol.STREAM_FILES.items():
            with (self.folder / file).open("rb") as output:
                output.seek(self._echoed[stream])
                new = output.read()
            if not is_last:
                new = new[: new.rfind(b"\n") + 1]
            self._echoed[stream] += len(new)
            for line in new.decode(errors="replace").splitlines():
                print(f"[rank {self.number}] {line}", file=getattr(sys, stream), flush=True)

    @property
    def stop(self) -> Phase | None:
        """The first phase that has not passed."""
        return next((phase for phase in self.phases if phase["outcome"] != "passed"), None)

    @property
    def has_torn_down(self) -> bool:
        return any(phase["when"] == "teardown" for phase in self.phases)

    @property
    def has_died(self) -> bool:
        """Whether its process has ended before the test did, or badly after it."""
        return self.stop is None and self.status is not None and (self.status != 0 or not self.has_torn_down)

    @property
    def is_at_work(self) -> bool:
        return self.stop is None and self.status is None


class Job:
    """The ranks of one test. The caller must call kill, whatever happens."""

    def __init__(self, folder: Path, *, echoes: bool) -> None:
        self.folder = folder
        self.echoes = echoes
        self.ranks: list[RankProcess] = []

    def start(self, item: pytest.Item, size: int) -> None:
        invocation = item.config.invocation_params
        shared = self.folder / "shared"
        shared.mkdir()
        environment = {
            "OMP_NUM_THREADS": "1",  # as under torchrun
            **os.environ,
            "WORLD_SIZE": str(size),
            "LOCAL_WORLD_SIZE": str(size),
            "MASTER_ADDR": "127.0.0.1",
            "MASTER_PORT": str(_free_port()),
            "ALLCHECK_CURRENT_TEST": hub.name_of(item.nodeid),
            _MARK_VARIABLE: str(self.folder),
        }
        for number in range(size):
            assignment = Assignment(
                rank=number,
                size=size,
                parent_pid=os.getpid(),
                shared_folder=str(shared),
                arguments=[str(argument) for argument in invocation.args],
                plugins=[plugin for plugin in invocation.plugins or () if isinstance(plugin, str)],
                file=str(item.path),
                names=protocol.names_of(item),
            )
            self._start_rank(assignment, {**environment, "RANK": str(number), "LOCAL_RANK": str(number)}, invocation.dir)

    def _start_rank(self, assignment: Assignment, environment: dict[str, str], working_folder: Path) -> None:
        folder = self.folder / f"rank{assignment['rank']}"
        folder.mkdir()
        (folder / protocol.ASSIGNMENT_FILE).write_text(json.dumps(assignment))
        (folder / protocol.STREAM_FILES["stdout"]).touch()
        interpreter_flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
        command = [sys.executable, *interpreter_flags, "-u", "-c", _RANK_PROGRAM, str(folder), *map(str, sys.path)]
        with (folder / protocol.PYTEST_OUTPUT_FILE).open("ab") as stdout, (folder / protocol.STREAM_FILES["stderr"]).open("ab") as stderr:
            process = subprocess.Popen(
                command, cwd=working_folder, env=environment, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, start_new_session=True
            )
        self.ranks.append(RankProcess(assignment["rank"], folder, process))

    def wait_until(self, condition: Callable[[], bool], seconds: float) -> bool:
        """Looks at the ranks until the condition holds, and returns whether that was in time. Time spent suspended does not count."""
        while True:
            for rank in self.ranks:
                rank.look()
                if self.echoes:
                    rank.echo()
            if condition():
                return True
            if seconds <= 0:
                return False
            before = time.monotonic()
            time.sleep(_POLL_SECONDS)
            seconds -= min(time.monotonic() - before, 1.0)

    def has_begun(self) -> bool:
        """Whether each rank has collected the test, or never will."""
        return all(rank.has_begun for rank in self.ranks) or self.is_decided()

    def is_decided(self) -> bool:
        """Whether all the ranks have passed, or any has not."""
        return self.is_idle() or any(rank.stop is not None or rank.has_died for rank in self.ranks)

    def is_idle(self) -> bool:
        return not any(rank.is_at_work for rank in self.ranks)

    def has_exited(self) -> bool:
        return all(rank.status is not None for rank in self.ranks)

    def release(self) -> None:
        """Lets the ranks that have not passed go on to their teardown."""
        for rank in self.ranks:
            (rank.folder / protocol.RELEASE_FILE).touch()

    def kill(self) -> None:
        """Kills the ranks and whatever they have started."""
        processes.kill_family([rank.process.pid for rank in self.ranks], f"{_MARK_VARIABLE}={self.folder}")
        for rank in self.ranks:
            rank.process.poll()
            if self.echoes:
                rank.echo(is_last=True)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
