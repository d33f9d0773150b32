"""Correct uses of torch.distributed, whose results are checked."""

import datetime
import os
import signal
import sys
import threading
import time

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from cases import case, init, main, ones
from torch.distributed.device_mesh import init_device_mesh


def own(*shape, dtype=torch.float32):
    return torch.full(shape, dist.get_rank() + 1, device="cuda", dtype=dtype)


def raises(kind, text, function, *arguments):
    try:
        function(*arguments)
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__}")


@case(ranks=3)
def every_collective(rank, size):
    total, everyone = 6, [1, 2, 3]
    for is_async in (False, True):

        def run(collective, result, *arguments, is_async=is_async, **options):
            work = collective(*arguments, async_op=is_async, **options)
            assert (work is not None) == is_async
            if is_async:
                work.wait()
            return (torch.cat(result) if isinstance(result, list) else result).tolist()

        x = own(2)
        assert run(dist.all_reduce, x, x) == [total] * 2
        x = own(1)
        assert run(dist.broadcast, x, x, 2) == [3]
        x = own(1)
        assert run(dist.reduce, x, x, 1) == [total if rank == 1 else rank + 1]
        xs = [own(1) for _ in everyone]
        assert run(dist.all_gather, xs, xs, own(1)) == everyone
        xs = [own(count) for count in everyone]
        assert run(dist.all_gather, xs, xs, own(rank + 1)) == [1, 2, 2, 3, 3, 3]
        x = own(size)
        assert run(dist.all_gather_into_tensor, x, x, x[rank : rank + 1]) == everyone
        x = own(1)
        assert run(dist.reduce_scatter, x, x, [own(1) * value for value in everyone]) == [total * (rank + 1)]
        x = own(rank + 1)
        assert run(dist.reduce_scatter, x, x, [own(count) for count in everyone]) == [total] * (rank + 1)
        x = own(1)
        assert run(dist.reduce_scatter_tensor, x, x, own(size)) == [total]
        xs = [own(1) for _ in everyone]
        assert run(dist.all_to_all, xs, xs, [own(1) * value for value in everyone]) == [value * (rank + 1) for value in everyone]
        x = own(size)
        assert run(dist.all_to_all_single, x, x, own(size * rank), [0, 1, 2], [rank] * size) == [2, 3, 3]
        xs = [own(1) for _ in everyone]
        assert run(dist.gather, xs, own(1), xs if rank == 1 else None, 1) == (everyone if rank == 1 else [rank + 1] * size)
        x = own(1)
        assert run(dist.scatter, x, x, [own(1) * value for value in everyone] if rank == 2 else None, 2) == [3 * (rank + 1)]
        run(dist.barrier, x)


@case
def ops_and_dtypes(rank, size):
    ops = dist.ReduceOp
    for op, wanted in ((ops.SUM, 3), (ops.PRODUCT, 2), (ops.MIN, 1), (ops.MAX, 2), (ops.AVG, 1.5), (dist._make_nccl_premul_sum(0.5), 1.5)):
        for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64):
            x = own(3, dtype=dtype)
            dist.all_reduce(x, op)
            assert x.tolist() == [wanted] * 3, (op, dtype, x)
    for x, wanted in ((own(1, dtype=torch.int64), 3), (own(1) * 1j, 3j), (own(1) == 1, True), (own(), 3)):
        dist.all_reduce(x)
        assert x.item() == wanted
    x = own(1)
    dist.all_reduce(x, dist._make_nccl_premul_sum(own(1)))
    assert x.item() == 5
    dist.all_reduce(own(0))
    raises(ValueError, "Cannot use ReduceOp.BAND with NCCL", dist.all_reduce, own(1, dtype=torch.int32), ops.BAND)
    raises(TypeError, "not supported for NCCL", dist.all_reduce, own(1, dtype=torch.int16))
    raises(ValueError, "must be contiguous", dist.all_reduce, own(2, 3).t())
    raises(ValueError, "world_size times", dist.all_gather_into_tensor, own(3), own(2))
    raises(ValueError, "the same size as output size times world size", dist.reduce_scatter_tensor, own(2), own(3))


@case
def strided_lists(rank, size):
    columns = torch.zeros(3, size, device="cuda")
    dist.all_gather(list(columns.unbind(1)), own(3))
    assert columns.tolist() == [[1, 2]] * 3


@case
def parts_of_one_size_may_differ_in_shape(rank, size):
    parts = [own(2, 3), own(3, 2)]
    dist.all_gather(parts, own(*parts[rank].shape))
    assert [part.mean().item() for part in parts] == [1, 2]


@case
def a_signals_exception_passes_through_a_wait(rank, size):
    dist.barrier()
    x = own(1)
    if rank == 1:
        time.sleep(0.5)
    dist.all_reduce(x)

    def read_until_the_alarm():
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        x.item()
        time.sleep(10)

    if rank == 0:
        signal.signal(signal.SIGALRM, lambda *_: sys.exit("the handler's own"))
        raises(SystemExit, "the handler's own", read_until_the_alarm)
    assert x.item() == 3


@case
def objects(rank, size):
    gathered = [None] * size
    dist.all_gather_object(gathered, {"rank": "x" * 100 * rank})
    assert gathered == [{"rank": ""}, {"rank": "x" * 100}]
    listed = [rank, "a"]
    dist.broadcast_object_list(listed, 1)
    assert listed == [1, "a"]
    dist.scatter_object_list(listed, ["p", "q"], 0)
    assert listed[0] == "pq"[rank]
    dist.gather_object(rank, gathered if rank == 0 else None)
    assert rank != 0 or gathered == [0, 1]
    listed = [rank]
    (dist.send_object_list if rank == 0 else dist.recv_object_list)(listed, 1 - rank)
    assert listed == [0]


@case
def objects_are_hashed_for_debugging(rank, size):
    dist.set_debug_level(dist.DebugLevel.DETAIL)
    listed = [rank]
    dist.broadcast_object_list(listed, 1)
    assert listed == [1]


@case
def the_profiler_sees_each_call(rank, size):
    with torch.autograd.profiler.profile(record_shapes=True) as profile:
        dist.all_reduce(own(2, 3))
        dist.all_to_all_single(own(4), own(4))
        (dist.recv if rank else dist.send)(own(5), 1 - rank)
    events = [(event.name, event.input_shapes) for event in profile.function_events if event.name.startswith("nccl:") and event.is_async]
    assert events == [("nccl:all_reduce", [[2, 3]]), ("nccl:all_to_all", [[4]]), ("nccl:recv 1<-0" if rank else "nccl:send 0->1", [[5]])], events


@case
def a_registered_work_outlives_its_object(rank, size):
    x = own(1)
    torch._C._distributed_c10d._register_work(x, dist.all_reduce(x, async_op=True))
    torch.cuda.synchronize()
    assert functional.wait_tensor(x).item() == 3


@case
def works(rank, size):
    x = own(2)
    work = dist.all_reduce(x, async_op=True)
    while not work.is_completed():
        time.sleep(0.001)
    assert x.tolist() == [3, 3] and work.is_success() and work.result()[0] is x
    future = dist.all_reduce(x, async_op=True).get_future().then(lambda done: done.value()[0].mul_(2))
    assert future.wait().tolist() == [12, 12]
    assert dist.all_reduce(x, async_op=True).wait(datetime.timedelta(minutes=1))
    with torch.cuda.stream(torch.cuda.Stream()):
        assert x.tolist() == [24, 24]  # that wait has blocked the host
    for _ in range(1100):
        dist.all_reduce(own(1), async_op=True)


@case
def wait_does_not_block_the_host(rank, size):
    gloo, x = dist.new_group(backend="gloo"), own(1)
    dist.barrier()
    if rank == 1:
        dist.barrier(gloo)
    dist.all_reduce(x, async_op=True).wait()
    if rank == 0:
        dist.barrier(gloo)
    assert x.item() == 3


@case
def calls_on_one_communicator_are_in_order(rank, size):
    x = own(1)
    dist.all_reduce(x, async_op=True)
    dist.all_reduce(x)
    assert x.item() == 6
    with torch.cuda.stream(torch.cuda.Stream()):
        dist.all_reduce(x)
    dist.all_reduce(x, async_op=True).wait()
    assert x.item() == 24


@case
def coalescing(rank, size):
    for device in (None, torch.device("cuda", rank)):
        xs, wholes = [own(1), own(2)], [own(size), own(2 * size)]
        with dist._coalescing_manager(device=device, async_ops=True) as batch:
            for x in xs:
                dist.all_reduce(x)
        batch.wait()
        with dist._coalescing_manager(device=device):
            for whole, x in zip(wholes, xs):
                dist.all_gather_into_tensor(whole, x)
        assert torch.cat(wholes).tolist() == [3] * 6


@case(ranks=3)
def transfers(rank, size):
    after, before, x = (rank + 1) % size, (rank - 1) % size, own(3)
    (work,) = dist.batch_isend_irecv([dist.P2POp(dist.isend, own(3), after), dist.P2POp(dist.irecv, x, before)])
    while not work.is_completed():
        time.sleep(0.001)
    assert x.tolist() == [before + 1] * 3
    if rank > 0:
        dist.recv(x, before)
    if after > 0:
        dist.send(x + 1, after)
    assert x[0].item() == 3 + rank


@case
def a_recv_may_wait_while_another_group_works(rank, size):
    other, x, y = dist.new_group(), own(1), own(1)
    dist.barrier()
    (dist.send if rank else dist.recv)(x, 1 - rank, other)
    if rank == 0:
        work = dist.irecv(x, 1, other)
    dist.all_reduce(y)
    if rank == 1:
        work = dist.isend(y, 0, other)
    work.wait()
    assert (x if rank == 0 else y).item() == 3


@case(ranks=4)
def subgroups(rank, size):
    halves, _ = dist.new_subgroups(2)
    reverse = dist.new_group([3, 1], sort_ranks=False)
    x = own(1)
    dist.all_reduce(x, group=halves)
    assert x.item() == (3 if rank < 2 else 7)
    if rank % 2:
        gathered = own(2)
        dist.all_gather_into_tensor(gathered, own(1), reverse)
        assert gathered.tolist() == [4, 2]
        dist.destroy_process_group(reverse)
    local = dist.new_group([rank // 2 * 2, rank // 2 * 2 + 1], use_local_synchronization=True)
    dist.broadcast(x, rank // 2 * 2, local)


@case(starts=False)
def each_rank_makes_a_group_of_itself(rank, size):
    torch.cuda.set_device(rank)
    for options in ({}, {"device_id": torch.device("cuda", rank)}):
        os.environ["STORE"] += "+"
        init(**options)
        x = own(1)
        dist.all_reduce(x, group=dist.new_group([rank]))
        assert x.item() == rank + 1
        dist.destroy_process_group()


@case(ranks=4, starts=False)
def splits_and_meshes(rank, size):
    torch.cuda.set_device(rank)
    init(device_id=torch.device("cuda", rank))
    part = dist.split_group(split_ranks=[[0, 2], [1]])
    x = own(1)
    if rank < 3:
        dist.all_reduce(x, group=part)
    assert x.item() == [4, 2, 4, 4][rank]
    mesh = init_device_mesh("cuda", (2, 2), mesh_dim_names=("dp", "tp"))
    assert functional.all_reduce(own(1), "sum", mesh["tp"]).item() == (3 if rank < 2 else 7)
    assert functional.all_gather_tensor(own(1), 0, mesh["dp"]).tolist() == [rank % 2 + 1, rank % 2 + 3]
    assert functional.reduce_scatter_tensor(own(4), "max", 0, mesh._flatten()).tolist() == [4]
    assert functional.all_to_all_single(own(2), None, None, mesh["tp"]).tolist() == ([1, 2] if rank < 2 else [3, 4])
    dist.destroy_process_group()


@case(ranks=3, starts=False)
def shrinking(rank, size):
    torch.cuda.set_device(rank)
    init(device_id=torch.device("cuda", rank))
    dist.barrier()
    if rank != 1:
        dist.shrink_group([1])
        x = ones(1) * (rank + 1)
        dist.all_reduce(x)
        assert x.item() == 4
    dist.destroy_process_group()


@case(starts=False)
def one_job_after_another(rank, size):
    torch.cuda.set_device(rank)
    for backend in ("nccl", "cpu:gloo,cuda:nccl", None, "gloo"):
        os.environ["STORE"] += "+"
        init(backend)
        x = own(1)
        dist.all_reduce(x)
        dist.all_reduce(x, group=dist.new_group(backend="nccl"))
        assert x.item() == 6
        if backend not in ("nccl", None):
            dist.all_reduce(torch.ones(1))
        dist.destroy_process_group()


@case(starts=False)
def a_backend_is_called_directly(rank, size):
    torch.cuda.set_device(rank)
    backend = dist.ProcessGroupNCCL(dist.FileStore(os.environ["STORE"], size), rank, size)
    x, y, z, *gathered = ones(5, 2) * (rank + 1)
    backend.allreduce([x]).wait()
    backend.allreduce(x).wait()
    backend.allreduce([x], dist.ReduceOp.MAX).wait()
    backend.broadcast(y, 1).wait()
    backend.allgather(gathered, z).wait()
    assert torch.cat([x, y, *gathered]).tolist() == [6, 6, 2, 2, 1, 1, 2, 2]
    assert backend.uid == 0
    backend.shutdown()


@case
def gloo_takes_cuda_tensors(rank, size):
    gloo, x, gathered = dist.new_group(backend="gloo"), own(2), [own(2), own(2)]
    dist.all_reduce(x)
    (result,) = dist.all_reduce(x, group=gloo, async_op=True).get_future().wait()
    assert result.is_cuda and x.tolist() == [6, 6]
    dist.all_gather(gathered, own(2), gloo)
    assert torch.cat(gathered).tolist() == [1, 1, 2, 2]
    dist.monitored_barrier(gloo)


@case
def a_thread_may_come_late(rank, size):
    """Each rank's main thread waits for what the other's second thread has yet to launch."""
    groups, x = [dist.new_group(), dist.new_group()], own(1)
    for peer, group in enumerate(groups):
        (dist.send if rank != peer else dist.recv)(own(1), 1 - rank, group)
    torch.cuda.synchronize()

    def send_later():
        time.sleep(0.2)
        torch.cuda.set_device(rank)
        with torch.cuda.stream(torch.cuda.Stream()):
            dist.send(own(1), 1 - rank, groups[1 - rank])

    thread = threading.Thread(target=send_later)
    thread.start()
    dist.recv(x, 1 - rank, groups[rank])
    assert x.item() == 2 - rank
    thread.join()


@case(starts=False)
def a_wait_that_times_out_aborts(rank, size):
    torch.cuda.set_device(rank)
    init()
    gloo = dist.new_group(backend="gloo")
    dist.barrier()
    if rank == 0:
        work = dist.all_reduce(own(1), async_op=True)
        raises(dist.DistBackendError, "caught collective operation timeout", work.wait, datetime.timedelta(milliseconds=50))
    dist.barrier(gloo)
    dist.distributed_c10d._abort_process_group()


main()
