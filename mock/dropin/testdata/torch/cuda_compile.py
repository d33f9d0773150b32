"""torch.compile and torch.export give the results of eager code."""

from __future__ import annotations

import torch
from checks import assert_close, check, quiet, run, same_as_cpu
from torch import Tensor, nn, randn
from torch.nn.attention.flex_attention import create_block_mask, flex_attention


def block(tensor: Tensor) -> Tensor:
    heads = nn.functional.rms_norm(tensor, [16]).unflatten(-1, (2, 8)).transpose(1, 2)
    return nn.functional.scaled_dot_product_attention(heads, heads, heads, is_causal=True).transpose(1, 2).flatten(2) + tensor


@check
def modes() -> None:
    for options, dtype in (({"mode": "reduce-overhead"}, torch.float32), ({"mode": "max-autotune", "dynamic": True}, torch.float16)):
        same_as_cpu(torch.compile(block, fullgraph=True, **options), randn(2, 5, 16), dtype=dtype, reference=block)
    same_as_cpu(torch.compile(lambda tensor: tensor.sin() * 2, backend="cudagraphs"), randn(3), reference=lambda tensor: tensor.sin() * 2)


@check
def autocast_and_streams() -> None:
    side = torch.cuda.Stream()

    def step(tensor: Tensor) -> Tensor:
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side), torch.autocast("cuda"):
            result = (tensor @ tensor).softmax(-1)
        torch.cuda.current_stream().wait_stream(side)
        return result + 1

    tensor = randn(4, 4, device="cuda")
    assert_close(torch.compile(step, fullgraph=True)(tensor), step(tensor), 1e-2)


@check
def dropout_under_checkpointing() -> None:
    leaf = torch.ones(64, device="cuda", requires_grad=True)
    output = torch.compile(lambda: torch.utils.checkpoint.checkpoint(nn.functional.dropout, leaf, use_reentrant=False))()
    output.sum().backward()
    assert torch.equal(leaf.grad, output)


@check
def flexible_attention() -> None:
    mask = create_block_mask(lambda batch, head, query, key: query >= key, None, None, 8, 8, device="cuda:1")
    compiled = torch.compile(flex_attention)
    with quiet():
        same_as_cpu(
            lambda *inputs: compiled(*inputs, block_mask=mask),
            *randn(3, 1, 2, 8, 16),
            reference=lambda *inputs: nn.functional.scaled_dot_product_attention(*inputs, is_causal=True),
        )


@check
def export() -> None:
    model, batch = nn.Sequential(nn.Conv1d(2, 2, 2), nn.BatchNorm1d(2), nn.Linear(3, 2)).cuda().eval(), randn(2, 2, 4, device="cuda")
    assert_close(torch.export.export(model, (batch,)).module()(batch), model(batch))


if __name__ == "__main__":
    run()
