"""torch.cuda and its neighbours work as programs use them, and devices mix only as they do on GPUs."""

from __future__ import annotations

import copy
import io
import pickle
from typing import Any

import torch
from checks import assert_close, check, quiet, raises, run, same_as_cpu
from torch import Tensor, nn, ones, randn
from torch.cuda import comm, nccl
from torch.utils.checkpoint import checkpoint

SECOND = torch.device("cuda:1")


@check
def devices_that_do_not_mix() -> None:
    own, index = ones(2, 2, device="cuda"), torch.tensor([0])
    for other in (ones(2, 2), ones(2, 2, device=SECOND)):
        for function in (torch.add, torch.mm, nn.functional.linear, torch.equal, lambda *both: torch.cat(both), Tensor.mul_):
            with raises("same device"):
                function(own, other)
            with raises("same device"):
                function(other, own)
        with raises("same device"):
            torch.stack([own.sum(), other.sum()])
        with raises("same device"):
            other[index.cuda()]
        with raises("same"):
            torch.conv1d(own[None], other[..., None])
    for function in (lambda: own.index_select(0, index), lambda: nn.functional.embedding(index, own), lambda: own + own.sum().to(SECOND)):
        with raises("same device"):
            function()
    with raises("cuda:0 device type tensor to numpy", TypeError):
        own.numpy()
    with raises("invalid device ordinal"):
        ones(1, device="cuda:99")
    with raises("device type for generator"):
        randn(1, device="cuda", generator=torch.Generator())
    with raises("device type for generator"):
        randn(1, generator=torch.Generator("cuda"))


@check
def devices_that_mix() -> None:
    own, two, index = ones(2, 2, device=SECOND), torch.tensor(2.0), torch.tensor([0])
    own[index] = two
    own[torch.tensor([False, True])] += 1
    own[0] = torch.full((2,), 2.0)
    for result in (own[index], two * own / two, own.masked_fill(own > 0, two), torch.where(own > 0, two, own), own.clone().fill_(two)):
        assert result.device == SECOND and (result == 2).all()
    tensors = [ones(1), ones(1, device="cuda"), own]
    torch._foreach_mul_(tensors, 2)
    assert [tensor.max().item() for tensor in tensors] == [2, 2, 4]
    leaf = ones(2, requires_grad=True)
    (leaf.cuda() * 2).to(SECOND).sum().backward()
    assert leaf.grad.tolist() == [2, 2]


@check
def devices_and_streams() -> None:
    assert torch.accelerator.current_accelerator().type == "cuda" and torch.accelerator.device_count() == torch.cuda.device_count()
    assert torch.cuda.is_bf16_supported() and torch.cuda.get_device_capability() == (9, 0) and torch.cuda.get_device_name()
    with torch.accelerator.device_index(1), torch.Stream() as stream:
        assert ones(1, device="cuda").device == stream.device == SECOND and torch.cuda.current_stream().stream_id == stream.stream_id
    start, end = (torch.cuda.current_stream().record_event(torch.cuda.Event(enable_timing=True)) for _ in range(2))
    end.synchronize()
    assert start.elapsed_time(end) >= 0 and torch.cuda.current_device() == 0
    with torch.cuda.nvtx.range("step"), torch.backends.cudnn.flags(enabled=True, benchmark=True, deterministic=True):
        torch.accelerator.synchronize()


@check
def memory() -> None:
    torch.cuda.reset_peak_memory_stats(1)
    before = torch.cuda.memory_allocated(1)
    with torch.cuda.device(1), torch.cuda.use_mem_pool(torch.cuda.MemPool()):
        block = torch.empty(1 << 20, dtype=torch.uint8, device="cuda")
    assert torch.cuda.memory_allocated(1) == torch.accelerator.memory_allocated(1) == before + (1 << 20)
    free, total = torch.cuda.mem_get_info(1)
    assert free < total == torch.cuda.get_device_properties(1).total_memory
    block.untyped_storage().resize_(0)
    assert torch.cuda.memory_allocated(1) == before and torch.cuda.max_memory_allocated(1) == before + (1 << 20)
    for use in (block.sum, block.cpu):
        with raises("storage has been freed"):
            use()
    assert "Allocated memory" in torch.cuda.memory_summary(1)
    torch.cuda.caching_allocator_delete(torch.cuda.caching_allocator_alloc(8))
    with raises("out of memory", torch.OutOfMemoryError):
        torch.empty(total + 1, dtype=torch.uint8, device="cuda")


@check
def pinned_memory() -> None:
    assert not ones(2).is_pinned() and not ones(2, device="cuda").is_pinned()
    assert ones(2).pin_memory()[1:].is_pinned() and ones(2, pin_memory=True).is_pinned() and torch.UntypedStorage(4).pin_memory().is_pinned()
    assert ones(2, device="cuda").to("cpu", non_blocking=True).is_pinned()


@check
def generators() -> None:
    cpu_state, state = torch.get_rng_state(), torch.cuda.get_rng_state(1)
    with torch.random.fork_rng(devices=[1]):
        first = randn(4, device=SECOND)
    assert torch.equal(randn(4, device=SECOND), first) and not torch.equal(randn(4, device=SECOND), first)
    torch.cuda.set_rng_state(state, 1)
    assert torch.equal(randn(4, device=SECOND), first) and torch.equal(torch.get_rng_state(), cpu_state)
    generator = torch.Generator("cuda").manual_seed(3)
    twins = generator, pickle.loads(pickle.dumps(generator)), generator.clone_state()
    assert len({tuple(torch.randperm(9, generator=twin, device="cuda").tolist()) for twin in twins}) == 1
    generator.graphsafe_get_state().manual_seed(5)
    assert generator.initial_seed() == 5


@check
def saving_and_loading() -> None:
    whole = randn(4, device=SECOND)
    file = io.BytesIO()
    torch.save([whole, whole[2:]], file)
    for where, wanted in ((None, "cuda:1"), ("cpu", "cpu"), ({"cuda:1": "cuda:0"}, "cuda:0"), (lambda storage, _: storage.cuda(2), "cuda:2")):
        loaded, part = torch.load(io.BytesIO(file.getvalue()), map_location=where)
        assert str(loaded.device) == wanted and part.data_ptr() == loaded[2:].data_ptr() and loaded.tolist() == whole.tolist()
    for twin in (copy.deepcopy(whole), pickle.loads(pickle.dumps(whole))):
        assert torch.equal(twin, whole)
    with torch.cuda.device(SECOND):
        assert torch.from_dlpack(whole).data_ptr() == whole.data_ptr()


@check
def tensor_types() -> None:
    with quiet():
        tensor = torch.cuda.FloatTensor([1, 2])
    assert tensor.is_cuda and tensor.tolist() == [1, 2] and tensor.type() == "torch.cuda.FloatTensor"
    assert (
        isinstance(tensor, torch.cuda.FloatTensor) and not isinstance(tensor, torch.FloatTensor) and not isinstance(ones(1), torch.cuda.FloatTensor)
    )
    assert torch.cuda.LongTensor(2, 3, device=1).device == SECOND and torch.cuda.HalfTensor.dtype == torch.float16
    assert ones(1).type(torch.cuda.IntTensor).type() == ones(1).type("torch.cuda.IntTensor").type() == "torch.cuda.IntTensor"
    with quiet():
        torch.set_default_tensor_type("torch.cuda.DoubleTensor")
        made = ones(1).type()
        torch.set_default_tensor_type(torch.FloatTensor)
    assert (made, ones(1).type()) == ("torch.cuda.DoubleTensor", "torch.FloatTensor")


@check
def data_parallel() -> None:
    model, batch = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2)), randn(7, 3)
    own = nn.DataParallel(copy.deepcopy(model).cuda())
    for each, given in ((model, batch), (own, batch), (model, batch), (own, batch.cuda())):
        each(given).square().sum().backward()
    assert_close([parameter.grad for parameter in own.parameters()], [parameter.grad for parameter in model.parameters()])


@check
def collectives_in_one_process() -> None:
    parts = comm.scatter(torch.arange(4.0), [0, 1])
    assert parts[1].device == SECOND and comm.gather(parts, destination="cpu").tolist() == [0, 1, 2, 3]
    assert comm.reduce_add(parts, 1).tolist() == [2, 4] and comm.broadcast(parts[0], [0, 1])[1].device == SECOND
    wholes = [part.new_empty(4) for part in parts]
    nccl.all_gather(parts, wholes)
    nccl.reduce_scatter(wholes, parts)
    nccl.all_reduce(parts)
    assert parts[0].tolist() == parts[1].tolist() == [4, 8]
    with raises("unique devices"):
        nccl.broadcast([parts[0], parts[0]])


@check
def profilers() -> None:
    for activities in (None, [torch.profiler.ProfilerActivity.CUDA]):
        with quiet(), torch.profiler.profile(activities=activities, profile_memory=True, record_shapes=True) as profile:
            ones(2, 2, device="cuda").mm(ones(2, 2, device="cuda"))
        assert "aten::mm" in profile.key_averages().table(sort_by="cuda_time_total")
    with torch.cuda.profiler.profile(), torch.autograd.profiler.emit_nvtx():
        ones(1, device="cuda")


def gated(tensor: Tensor) -> Tensor:
    return (tensor * 2 + 1).sigmoid() * tensor


@check
def torchscript() -> None:
    if not hasattr(torch.jit, "script"):  # 2.16 has none
        return
    with quiet():
        for function in (torch.jit.script(gated), torch.jit.trace(gated, ones(3, device="cuda"))):
            for _ in range(4):  # it fuses ops after some runs
                same_as_cpu(function, randn(3), reference=gated)


@check
def checkpointing() -> None:
    for is_reentrant in (True, False):
        leaf = ones(64, device="cuda", requires_grad=True)
        output = checkpoint(nn.functional.dropout, leaf, use_reentrant=is_reentrant)
        output.sum().backward()
        assert torch.equal(leaf.grad, output)
    with torch.autograd.graph.save_on_cpu(pin_memory=True):
        same_as_cpu(gated, randn(3))


@check
def function_transforms() -> None:
    same_as_cpu(torch.vmap(torch.func.hessian(lambda row: gated(row).sum())), randn(2, 3))


@check
def custom_ops() -> None:
    library = torch.library.Library("checks", "DEF")
    library.define("twice(Tensor tensor) -> Tensor")
    library.impl("twice", lambda tensor: tensor * 2, "CUDA")
    assert torch.ops.checks.twice(ones(1, device=SECOND)).item() == 2


def add_one(requests: Any, replies: Any) -> None:
    tensor = requests.get()
    tensor += 1
    torch.cuda.synchronize(tensor.device)
    replies.put(str(tensor.device))


@check
def sharing_between_processes() -> None:
    context, tensor = torch.multiprocessing.get_context("spawn"), ones(4, device=SECOND)
    requests, replies = context.Queue(), context.Queue()
    child = context.Process(target=add_one, args=(requests, replies))
    child.start()
    requests.put(tensor[2:])
    child.join()
    assert child.exitcode == 0 and replies.get() == "cuda:1" and tensor.tolist() == [1, 1, 2, 2]


if __name__ == "__main__":
    run()
