"""Each test whose name has "wrong" fails, and only those. As a script, it is a rank under torchrun."""

import os
import subprocess
import sys

import pytest
import torch
import torch.distributed as dist
import torch.multiprocessing as mp

pytestmark = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs 2 GPUs")


def sum_ones(count):
    total = torch.ones(count, device="cuda")
    dist.all_reduce(total)
    assert total.tolist() == [dist.get_world_size()] * count


def run_rank(rank, counts, init_method=None):
    torch.cuda.set_device(rank)
    dist.init_process_group("nccl", init_method=init_method, rank=rank, world_size=len(counts))
    sum_ones(counts[rank])
    dist.destroy_process_group()


def test_computes_in_pytests_process():
    assert torch.ones(3, device="cuda:1").sum().item() == 3


@pytest.mark.ranks(2)
def test_fixture(nccl_group, rank):
    assert torch.cuda.current_device() == rank == nccl_group.rank()
    sum_ones(4)


@pytest.mark.ranks(2)
def test_wrong_counts(rank):
    run_rank(rank, [4, 5])


@pytest.mark.expect_misuse("mismatch")
def test_expects_of_spawn(tmp_path):
    mp.spawn(run_rank, args=([4, 5], f"file://{tmp_path}/store"), nprocs=2)


@pytest.mark.expect_misuse("mismatch")
def test_expects_of_torchrun():
    subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2", __file__], check=True
    )


if __name__ == "__main__":
    run_rank(int(os.environ["RANK"]), [4, 5])
