"""Tests that know nothing of allcheck."""

import os
import subprocess
import sys
import time

import pytest
from conftest import GPUS


@pytest.mark.skipif(GPUS < 2, reason="needs 2 GPUs")
def test_counts_gpus():
    print(f"sees {GPUS} GPUs")


def test_uses_no_gpu():
    assert "torch" not in sys.modules


def test_starts_pytest():
    inner = subprocess.run([sys.executable, "-m", "pytest", f"{__file__}::test_prints_its_mock"], capture_output=True, text=True, check=True)
    assert f"mock: {os.environ.get('_ALLCHECK_MOCK_HUB')}\n" in inner.stdout


def test_prints_its_mock():
    print("mock:", os.environ.get("_ALLCHECK_MOCK_HUB"))


def manual_stops_in_pdb():
    answer = 6 * 7
    assert not answer


def manual_sleeps():
    try:
        print("asleep", flush=True)
        time.sleep(60)
    finally:
        time.sleep(0.2)
        print("has cleaned up")
