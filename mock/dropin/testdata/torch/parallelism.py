"""torch's ways of training on several GPUs. Each must end with what one process gets on the CPU."""

import copy
import os

import torch
import torch._dynamo
import torch.distributed as dist
import torch.distributed.checkpoint as checkpoint
from cases import case, main
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import CPUOffload, CPUOffloadPolicy, FullyShardedDataParallel, MixedPrecisionPolicy, fully_shard
from torch.distributed.fsdp.wrap import ModuleWrapPolicy
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.distributed.pipelining import PipelineStage, Schedule1F1B, ScheduleGPipe, ScheduleInterleaved1F1B
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor, randn
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel
from torch.testing import assert_close

STEPS = 3


def new_model():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 8))


def train(model, batches, optimizer=None):
    optimizer = optimizer or torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    for batch in batches:
        optimizer.zero_grad()
        (model(batch) - batch).square().mean().backward()
        optimizer.step()
    return optimizer


def batches(share, shares):
    """Returns one share of the data on the GPU, and the parameters of a model that has had all of it."""
    alone = new_model()
    data = torch.randn(STEPS, shares, 4, 8)
    train(alone, data.flatten(1, 2))
    return data[:, share].cuda(), list(alone.parameters())


def expect(parameters, wanted, **tolerance):
    whole = [p.full_tensor() if isinstance(p, DTensor) else p for p in parameters]
    assert_close([p.detach().cpu() for p in whole], [p.detach() for p in wanted], **tolerance)


@case
def ddp(rank, size):
    data, wanted = batches(rank, size)
    gloo = dist.new_group(backend="gloo")
    for options in ({}, {"gradient_as_bucket_view": True}, {"find_unused_parameters": True}, {"static_graph": True}, {"process_group": gloo}):
        model = DistributedDataParallel(new_model().cuda(), device_ids=[rank], bucket_cap_mb=1e-4, **options)
        train(model, data)
        expect(model.parameters(), wanted)


@case
def ddp_with_a_hook_and_a_sharded_optimizer(rank, size):
    data, wanted = batches(rank, size)
    model = DistributedDataParallel(new_model().cuda())
    model.register_comm_hook(None, default_hooks.fp16_compress_hook)
    train(model, data, ZeroRedundancyOptimizer(model.parameters(), torch.optim.SGD, lr=0.1, momentum=0.9))
    expect(model.parameters(), wanted, atol=1e-3, rtol=0)


@case
def ddp_with_a_built_in_hook(rank, size):
    data, wanted = batches(rank, size)
    model = DistributedDataParallel(new_model().cuda())
    model._register_builtin_comm_hook(dist.BuiltinCommHookType.FP16_COMPRESS)
    train(model, data)
    expect(model.parameters(), wanted, atol=1e-3, rtol=0)


@case
def ddp_with_a_rank_that_runs_out_of_batches(rank, size):
    alone, data = new_model(), torch.randn(size, 4, 8)
    train(alone, [data.flatten(0, 1), data[1]])
    model = DistributedDataParallel(new_model().cuda())
    with model.join(divide_by_initial_world_size=False):
        train(model, [data[rank].cuda()] * (rank + 1))
    expect(model.parameters(), alone.parameters())


@case
def ddp_compiled(rank, size):
    data, wanted = batches(rank, size)
    model = DistributedDataParallel(new_model().cuda())
    train(torch.compile(model), data)
    expect(model.parameters(), wanted)


@case
def fsdp1(rank, size):
    data, wanted = batches(rank, size)
    for options in ({}, {"use_orig_params": True, "forward_prefetch": True}, {"cpu_offload": CPUOffload(True)}):
        model = FullyShardedDataParallel(new_model(), auto_wrap_policy=ModuleWrapPolicy({nn.Linear}), device_id=rank, **options)
        train(model, data)
        with FullyShardedDataParallel.summon_full_params(model):
            expect(model.parameters(), wanted)


def shard(model, **options):
    for module in (model[0], model[2], model):
        fully_shard(module, **options)
    return model


@case
def fsdp2(rank, size):
    data, wanted = batches(rank, size)
    model = shard(new_model())
    train(model, data)
    expect(model.parameters(), wanted)
    model = shard(new_model(), mp_policy=MixedPrecisionPolicy(torch.bfloat16, torch.float32), offload_policy=CPUOffloadPolicy())
    train(model, data)
    expect([p.cuda() for p in model.parameters()], wanted, atol=0.01, rtol=0)


@case(ranks=4)
def fsdp2_with_tensor_parallelism(rank, size):
    mesh = init_device_mesh("cuda", (2, 2), mesh_dim_names=("dp", "tp"))
    data, wanted = batches(mesh["dp"].get_local_rank(), 2)
    model = parallelize_module(new_model().cuda(), mesh["tp"], {"0": ColwiseParallel(), "2": RowwiseParallel()})
    train(shard(model, mesh=mesh["dp"]), data)
    expect(model.parameters(), wanted)


@case(ranks=4)
def hybrid_sharding_with_a_checkpoint(rank, size):
    data, wanted = batches(rank, size)
    folder = os.environ["STORE"] + "-checkpoint"
    saved = shard(new_model(), mesh=init_device_mesh("cuda", (2, 2), mesh_dim_names=("replicate", "shard")))
    optimizer = train(saved, data[:1])
    checkpoint.save(dict(zip("mo", get_state_dict(saved, optimizer))), checkpoint_id=folder)

    model = shard(new_model())
    optimizer = train(model, [])
    state = dict(zip("mo", get_state_dict(model, optimizer)))
    checkpoint.load(state, checkpoint_id=folder)
    set_state_dict(model, optimizer, model_state_dict=state["m"], optim_state_dict=state["o"])
    train(model, data[1:], optimizer)
    expect(model.parameters(), wanted)
    checkpoint.async_save(model.state_dict(), checkpoint_id=folder + "2", process_group=dist.new_group(backend="gloo")).result()


@case(ranks=3)
def dtensor(rank, size):
    mesh = init_device_mesh("cuda", (size,))
    whole = torch.arange(35.0).reshape(7, 5)
    rows = distribute_tensor(whole, mesh, [Shard(0)])
    assert_close(rows.redistribute(mesh, [Shard(1)]).full_tensor().cpu(), whole)
    assert_close((rows.t() @ rows).redistribute(mesh, [Replicate()]).to_local().cpu(), whole.t() @ whole)
    noise = randn(size, 8, device_mesh=mesh, placements=[Shard(0)]).full_tensor()
    assert not torch.equal(noise[0], noise[1])


@case
def pipelines(rank, size):
    for kind, stages_of_rank in ((ScheduleGPipe, 1), (Schedule1F1B, 1), (ScheduleInterleaved1F1B, 2)):
        torch.manual_seed(0)
        alone = nn.Sequential(*[nn.Sequential(nn.Linear(8, 8), nn.Tanh()) for _ in range(size * stages_of_rank)])
        x, y = torch.randn(2, 8, 8)
        parts = {index: copy.deepcopy(alone[index]).cuda() for index in range(rank, len(alone), size)}
        nn.functional.mse_loss(alone(x), y).backward()
        stages = [PipelineStage(part, index, len(alone), torch.device("cuda", rank)) for index, part in parts.items()]
        schedule = kind(stages if stages_of_rank > 1 else stages[0], 4, loss_fn=nn.functional.mse_loss)
        if rank == 0:
            schedule.step(x.cuda())
        else:
            schedule.step(target=y.cuda())
        for index, part in parts.items():
            assert_close(part[0].weight.grad.cpu(), alone[index][0].weight.grad)


main()
