"""Runs a command on a new terminal: terminal.py PROMPT KEYS ... -- COMMAND. It types the keys at each prompt, and exits as the command does."""

import contextlib
import os
import pty
import sys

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
            os.write(terminal, script[1])
            script, unread = script[2:], b""
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
