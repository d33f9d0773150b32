"""Each test whose name has "wrong" fails, and only those."""

import atexit
import subprocess
import sys
import time
import unittest

import gpu
import pytest


@pytest.fixture(scope="session")
def shared_buffer():
    buffer = gpu.allocate(8)
    yield buffer
    gpu.cuda.cudaFree(buffer)


@pytest.fixture
def bad_teardown():
    yield
    gpu.free_twice()


def test_children(tmp_path, shared_buffer):
    assert gpu.sum_in_children(tmp_path, 8, 8) == [0, 0]


def test_wrong_children(tmp_path):
    gpu.sum_in_children(tmp_path, 16, 8)
    time.sleep(1.2)  # after which "allcheck mock" would print the finding itself


def test_wrong_and_fails_for_it(tmp_path):
    assert gpu.sum_in_children(tmp_path, 4, 2) == [0, 0]


def test_wrong_teardown(bad_teardown):
    pass


def test_wrong_then_skips():
    gpu.free_twice()
    pytest.skip("too late")


def test_wrong_leak_of_a_child():
    subprocess.run([sys.executable, "-c", "import gpu; gpu.allocate(24)"], check=True)


def test_wrong_leak():
    gpu.allocate(48)


def test_releases_at_exit():
    atexit.register(gpu.cuda.cudaFree, gpu.allocate(64))


@pytest.mark.xfail
def test_known_mistake():
    gpu.free_twice()


@pytest.mark.expect_misuse("counts differ")
def test_expects(tmp_path):
    if gpu.sum_in_children(tmp_path, 16, 8) != [0, 0]:
        raise RuntimeError("as mp.spawn would")


@pytest.mark.expect_misuse("leak")
def test_expects_a_leak():
    gpu.allocate(32)


@pytest.mark.expect_misuse("use after release")
def test_wrong_expectation():
    pass


@pytest.mark.expect_misuse()
def test_wrong_assertion_after_an_expected_misuse():
    gpu.free_twice()
    assert 1 + 1 == 3


@pytest.mark.expect_misuse(raises=AssertionError)
def test_expects_an_assertion_to_fail():
    gpu.free_twice()
    assert 1 + 1 == 3


class Case(unittest.TestCase):
    def test_wrong(self):
        gpu.free_twice()

    @pytest.mark.expect_misuse()
    def test_expects(self):
        gpu.free_twice()
        raise RuntimeError
