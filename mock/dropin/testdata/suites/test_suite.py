"""Both pytest and unittest run these, in the order of their names. Those of Good pass together, and each of Wrong has findings."""

import ctypes
import time
import unittest

import allcheck
from ranks import cuda, nccl, sum_in_children


class Good(unittest.TestCase):
    def test_1_refused(self) -> None:
        self.assertEqual(nccl.ncclCommCount(None, ctypes.byref(ctypes.c_int())), 4)

    def test_2_expected_of_children(self) -> None:
        with allcheck.expect_misuse("mismatch"):
            self.assertEqual(sum_in_children(16, 8), [1, 1])

    def test_3_expected_leak(self) -> None:
        with allcheck.expect_misuse("leak"):
            cuda.cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(32))


class Wrong(unittest.TestCase):
    def test_1_children(self) -> None:
        sum_in_children(16, 8)

    def test_2_another_than_expected(self) -> None:
        with self.assertRaisesRegex(AssertionError, "did not happen"), allcheck.expect_misuse("roots differ"):
            sum_in_children(16, 8)

    def test_3_leak(self) -> None:
        cuda.cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(48))


class Slow(unittest.TestCase):
    def test_1_mistake(self) -> None:
        stream = ctypes.c_void_p()
        cuda.cudaStreamCreate(ctypes.byref(stream))
        cuda.cudaStreamDestroy(stream)
        cuda.cudaStreamDestroy(stream)

    def test_2_slow(self) -> None:
        time.sleep(0.3)
