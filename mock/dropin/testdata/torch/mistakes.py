"""Mistakes, each beside its correct twin. A finding must name every line that is marked "named"."""

import concurrent.futures
import contextlib
import threading

import torch
import torch._dynamo  # DDP imports it, which takes seconds
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from cases import case, init, main, ones
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.nn.parallel import DistributedDataParallel


@case
def other_call(rank, size, wrong):
    x = ones(4)
    if wrong and rank == 1:
        dist.broadcast(x, 0)  # named
    else:
        dist.all_reduce(x)  # named
    x.tolist()


@case(ranks=3)
def other_shape(rank, size, wrong):
    dist.all_reduce(ones(3, 2) if wrong and rank == 2 else ones(2, 3))  # named


@case
def empty_on_one_rank(rank, size, wrong):
    dist.all_reduce(ones(0))
    dist.all_reduce(ones(0 if wrong and rank == 0 else 2))  # named


@case
def other_strides(rank, size, wrong):
    order = torch.channels_last if rank == 1 or not wrong else torch.contiguous_format
    dist.all_reduce(ones(2, 3, 4, 5).contiguous(memory_format=order))  # named


@case
def other_dtype(rank, size, wrong):
    dist.all_reduce(ones(4, dtype=torch.bool if wrong and rank else torch.uint8), dist.ReduceOp.MAX)  # named


@case
def other_op(rank, size, wrong):
    dist.all_reduce(ones(4), dist.ReduceOp.MAX if wrong and rank else dist.ReduceOp.SUM)  # named


@case
def other_root(rank, size, wrong):
    dist.broadcast(ones(4), rank if wrong else 0)  # named


@case
def other_shape_received(rank, size, wrong):
    if rank == 0:
        dist.send(ones(2, 3), 1)  # named
    else:
        dist.recv(ones(3, 2) if wrong else ones(6), 0)  # named


@case
def other_splits(rank, size, wrong):
    sizes = [1, 3] if wrong and rank else [2, 2]
    dist.all_to_all_single(ones(4), ones(4), [2, 2], sizes)  # named


@case
def other_object_call(rank, size, wrong):
    if wrong and rank:
        dist.broadcast_object_list([None], 0)  # named
    else:
        dist.all_gather_object([None] * size, rank)  # named


@case
def other_group(rank, size, wrong):
    second = dist.new_group(group_desc="second")
    x = ones(1)
    dist.all_reduce(x, group=second if wrong and rank else None)  # named
    x.item()


@case
def other_order(rank, size, wrong):
    groups = [dist.new_group(), dist.new_group()]
    for group in groups:
        dist.barrier(group)
    works = [dist.all_reduce(ones(1), group=group, async_op=True) for group in groups[:: -1 if wrong and rank else 1]]  # named
    for work in works:
        work.wait()
    torch.cuda.synchronize()


@case(ranks=3)
def only_one_calls_first(rank, size, wrong):
    if rank == 0 or not wrong:
        dist.all_reduce(ones(1))  # named


@case(ranks=3)
def only_members_create(rank, size, wrong):
    if rank < 2 or not wrong:
        dist.new_group([0, 1])  # named
    everyone = dist.new_group()  # named
    dist.barrier(everyone)


@case(ranks=3)
def only_members_create_the_last(rank, size, wrong):
    if rank < 2 or not wrong:
        pair = dist.new_group([0, 1])  # named
    if rank < 2:
        dist.barrier(pair)


@case
def another_batch(rank, size, wrong):
    model = DistributedDataParallel(torch.nn.Linear(4, 4).cuda())
    with contextlib.nullcontext() if wrong else model.join():
        for _ in range(3 + (rank == 0)):
            model(ones(2, 4)).sum().backward()  # named
    dist.barrier()  # named


@case
def both_send_first(rank, size, wrong):
    x, y = ones(2), ones(2)
    if wrong:
        works = [dist.isend(x, 1 - rank), dist.irecv(y, 1 - rank)]  # named
    else:
        works = dist.batch_isend_irecv([dist.P2POp(dist.isend, x, 1 - rank), dist.P2POp(dist.irecv, y, 1 - rank)])
    for work in works:
        work.wait()


@case
def deadlock_beside_a_thread(rank, size, wrong):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    x = ones(1)
    if wrong or rank == 0:
        dist.recv(x, 1 - rank)  # named
    else:
        dist.send(x, 0)
    x.item()


@case
def result_read_early(rank, size, wrong):
    x = ones(8)
    work = dist.all_reduce(x, async_op=True)  # named
    if not wrong:
        work.wait()
    mean = x / size  # named
    work.wait()
    assert mean[0].item() == 1


@case
def result_read_after_a_poll(rank, size, wrong):
    x = ones(8)
    dist.barrier()
    work = dist.all_reduce(x, async_op=True)  # named
    while not work.is_completed() and not wrong:
        pass
    x.cpu()  # named


@case
def input_written_early(rank, size, wrong):
    x, gathered = ones(2), ones(2 * size)
    work = dist.all_gather_into_tensor(gathered, x, async_op=True)  # named
    x.sum()
    if not wrong:
        work.wait()
    x.zero_()  # named
    work.wait()


@case
def storage_freed_early(rank, size, wrong):
    x = ones(8)
    work = dist.all_reduce(x, async_op=True)  # named
    if not wrong:
        work.wait()
    x.untyped_storage().resize_(0)  # named
    work.wait()


@case
def backward_on_another_thread(rank, size, wrong):
    model = DistributedDataParallel(torch.nn.Linear(4, 4).cuda())

    def step():
        torch.cuda.set_device(rank)
        model(ones(2, 4)).sum().backward()  # named

    if rank == 0 or not wrong:
        with concurrent.futures.ThreadPoolExecutor() as pool:
            pool.submit(step).result()


@case
def waited_for_on_another_stream(rank, size, wrong):
    x, side = ones(8), torch.cuda.Stream()
    work = dist.all_reduce(x, async_op=True)  # named
    work.wait()
    x.sum()
    if not wrong:
        side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        x.sum()  # named
    torch.cuda.synchronize()


@case
def side_stream_not_joined(rank, size, wrong):
    x, side = ones(8), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        dist.all_reduce(x)  # named
    if not wrong:
        torch.cuda.current_stream().wait_stream(side)
    assert x.sum().item() == 8 * size  # named


@case
def producer_not_waited_for(rank, size, wrong):
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        x = ones(8) * 2
    if not wrong:
        torch.cuda.current_stream().wait_stream(side)
    dist.all_reduce(x)  # named
    torch.cuda.synchronize()


@case
def event_recorded_before_the_producer(rank, size, wrong):
    x, side, event = ones(8), torch.cuda.Stream(), torch.cuda.Event()
    event.record()
    x.mul_(2)
    if not wrong:
        event.record()
    with torch.cuda.stream(side):
        side.wait_event(event)
        dist.all_reduce(x)  # named
    torch.cuda.synchronize()


@case
def functional_result_unwrapped(rank, size, wrong):
    result = functional.all_reduce(ones(4), "sum", dist.group.WORLD)  # named
    (result.elem if wrong else result).sum().item()  # named
    result.wait()


@case(ranks=1)
def kernels_race(rank, size, wrong):
    x, side = ones(4, 2), torch.cuda.Stream()
    torch.cuda.synchronize()
    x[:, 0].add_(1)
    with torch.cuda.stream(side):
        x[:, 0 if wrong else 1].mul_(2)  # named
    torch.cuda.synchronize()


@case(ranks=1)
def stream_not_recorded(rank, size, wrong):
    x, side = ones(1024), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        x.sum()
    if not wrong:
        x.record_stream(side)
    del x
    torch.zeros(1024, device="cuda")  # named
    torch.cuda.synchronize()


@case(ranks=1)
def all_to_all_in_place(rank, size, wrong):
    x = ones(4)
    dist.all_to_all_single(x[1:] if wrong else ones(3), x[:3])  # named


@case(ranks=1)
def batch_not_waited_for(rank, size, wrong):
    model, side = fully_shard(torch.nn.Linear(4, 4), mp_policy=MixedPrecisionPolicy(torch.bfloat16)), torch.cuda.Stream()
    with torch.cuda.stream(side):
        batch = ones(2, 4) * 2
    if not wrong:
        torch.cuda.current_stream().wait_stream(side)
    model(batch)  # named
    torch.cuda.synchronize()


@case(starts=False)
def never_destroyed(rank, size, wrong):
    torch.cuda.set_device(rank)
    init()  # named
    dist.all_reduce(ones(1))
    if not wrong:
        dist.destroy_process_group()


# torch raises for these on a GPU too, so in a test they are exceptions and no findings.


@case(starts=False)
def one_gpu_for_all(rank, size, wrong):
    init(device_id=torch.device("cuda", 0 if wrong else rank))  # named
    dist.destroy_process_group()


@case(ranks=1, starts=False)
def wrong_device(rank, size, wrong):
    init(device_id=torch.device("cuda", 1))
    dist.all_reduce(torch.ones(1, device="cuda:0" if wrong else "cuda:1"))  # named
    dist.destroy_process_group()


main()
