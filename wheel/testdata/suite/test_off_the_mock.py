"""Tests with allcheck's markers that need no mock to be collected."""

import pytest


@pytest.mark.ranks(1, 2)
def test_on_ranks(rank, world_size):
    assert rank < world_size


@pytest.mark.expect_misuse()
def test_expects():
    import gpu

    gpu.free_twice()
