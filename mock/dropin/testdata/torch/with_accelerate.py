"""Runs one of the test scripts that accelerate installs, and then says which path it took, as most of them do not."""

import os
import runpy
import sys

from accelerate import PartialState

script, folder = sys.argv[1:]
# The scripts write in the current folder.
os.chdir(folder)
runpy.run_module(f"accelerate.test_utils.scripts.{script}", run_name="__main__")
state = PartialState()
os.write(1, f"{script} ran as {state.distributed_type.value} on {state.device} over {state.backend}\n".encode())
