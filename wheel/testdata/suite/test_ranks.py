"""Each test whose name has "wrong" fails, and only those."""

import os
import signal
import subprocess
import sys
import time
import unittest

import gpu
import pytest


@pytest.mark.ranks(2, 3)
def test_sum(comm, rank, world_size, request):
    assert gpu.sum_ones(comm, 4) == [world_size] * 4
    assert [os.environ[name] for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE")] == [str(rank), str(rank), str(world_size)]
    assert os.environ["MASTER_ADDR"] == "127.0.0.1" and int(os.environ["MASTER_PORT"]) > 0
    print("colour", request.config.getoption("colour"))


@pytest.mark.ranks(64)
@pytest.mark.parametrize("size", [pytest.param(1, marks=pytest.mark.ranks(1)), 64])
def test_size_of_a_parameter(size, world_size):
    assert size == world_size


@pytest.mark.ranks(2)
def test_wrong_on_one_rank(comm, rank):
    print(f"hello from {rank}")
    assert rank == 0
    gpu.sum_ones(comm, 4)


@pytest.mark.ranks(2)
def test_wrong_counts(comm, rank):
    gpu.sum_ones(comm, 4 + rank)


@pytest.mark.ranks(2)
@pytest.mark.expect_misuse("counts differ")
def test_expects(comm, rank):
    gpu.sum_ones(comm, 4 + rank)


@pytest.mark.ranks(1)
def test_wrong_leak():
    gpu.allocate(40)


@pytest.mark.ranks(1)
def test_wrong_death():
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.ranks(1, timeout=1)
def test_wrong_hang():
    time.sleep(60)


@pytest.mark.ranks(0)
def test_wrong_marker():
    pass


@pytest.mark.ranks(2)
def test_skips_on_one_rank(comm, rank):
    if rank == 1:
        pytest.skip("not today")


@pytest.mark.ranks(2)
@pytest.mark.xfail(raises=KeyError, strict=True)
def test_known_failure(rank):
    {0: 0}[rank]


class Case(unittest.TestCase):
    @pytest.mark.ranks(1)
    def test_starts_a_daemon(self):
        with self.assertWarns(ResourceWarning):
            print("daemon", subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"], start_new_session=True).pid)
