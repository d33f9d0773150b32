"""Runs a command on a new terminal: terminal.py PROMPT KEYS ... -- COMMAND. It types the keys at each prompt, and exits as the command does."""

import contextlib
import os
import pty
import sys
import time
from pathlib import Path


def is_running(session):
    """Report whether a process of the session is running, or waits for the disk."""
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):  # it has exited
            state, _parent, _group, its_session, *_ = stat.read_text().rpartition(")")[2].split()
            if int(its_session) == session and state in "RD":
                return True
    return False


end = sys.argv.index("--")
script, command = [os.fsencode(word) for word in sys.argv[1:end]], sys.argv[end + 1 :]
pid, terminal = pty.fork()
if pid == 0:
    os.execv(command[0], command)
unread = b""
with contextlib.suppress(OSError):  # that is how a terminal ends
    while text := os.read(terminal, 4096):
        os.write(1, text)
        unread += text
        if script and script[0] in unread:
            # Python's readline misses a Ctrl-C that comes after its prompt and before it waits for a key.
            while is_running(pid):
                time.sleep(0.01)
            os.write(terminal, script[1])
            script, unread = script[2:], b""
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
