"""Runs each case of a module on ranks of its own, as a test of that name. torch is imported once, and the ranks are forked."""

import atexit
import ctypes
import inspect
import os
import shutil
import signal
import sys
import tempfile
import traceback

import torch
import torch.distributed as dist

_cases = {}


def case(function=None, *, ranks=2, starts=True):
    """Registers a function of the rank and the size. It is given the default group, unless it starts that itself."""
    if function is None:
        return lambda function: case(function, ranks=ranks, starts=starts)
    _cases[function.__name__] = (function, ranks, starts)
    return function


def init(backend="nccl", **options):
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    dist.init_process_group(backend, f"file://{os.environ['STORE']}", rank=rank, world_size=size, **options)


def ones(*shape, **options):
    return torch.ones(shape, device="cuda", **options)


def _run_rank(name, rank, arguments):
    function, size, starts = _cases[name]
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(size))
    # Set before the fork, it leaves a pool that autograd's threads race to replace, and torch may abort.
    torch.set_num_threads(1)
    status = 0
    try:
        if starts:
            torch.cuda.set_device(rank)
            init()
        function(rank, size, *arguments[: len(inspect.signature(function).parameters) - 2])
        if starts:
            dist.destroy_process_group()
    except BaseException as error:
        os.write(1, f"{name}: rank {rank} raised {type(error).__name__}: {error}\n".encode())
        if not arguments[0]:
            traceback.print_exc()
        status = 1
    # The interpreter's own end takes longer than most cases.
    atexit._run_exitfuncs()
    ctypes.PyDLL(None).exit(status)


def _run_case(name, arguments):
    """Ends the other ranks when one fails, as a launcher does. Returns whether all succeeded."""
    folder = tempfile.mkdtemp()  # a rank's exit would remove a TemporaryDirectory
    os.environ.update(ALLCHECK_CURRENT_TEST=name, STORE=os.path.join(folder, "store"))
    children = set()
    for rank in range(_cases[name][1]):
        child = os.fork()
        if child == 0:
            _run_rank(name, rank, arguments)
        children.add(child)
    has_passed = True
    while children:
        child, status = os.wait()
        children.remove(child)
        if status != 0 and has_passed:
            has_passed = False
            for other in children:
                os.kill(other, signal.SIGTERM)
    shutil.rmtree(folder)
    return has_passed


def main():
    """The arguments are "wrong", which each case of a mistake is told of, and the names of the cases to run in place of all."""
    is_wrong = "wrong" in sys.argv
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    names = [name for name in sys.argv[1:] if name != "wrong"] or list(_cases)
    failed = [name for name in names if not _run_case(name, [is_wrong])]
    print(f"{len(names) - len(failed)} of {len(names)} ended well", *failed)
    sys.exit(bool(failed) and not is_wrong)
