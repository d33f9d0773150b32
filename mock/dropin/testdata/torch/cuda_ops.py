"""The ops that only CUDA has, or that take another path on it, give the CPU's results."""

from __future__ import annotations

import copy
import functools
import itertools
from typing import Any

import torch
from checks import assert_close, check, quiet, raises, run, same_as_cpu
from torch import Tensor, nn, randn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

attend = functional.scaled_dot_product_attention
FUSED = (SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.CUDNN_ATTENTION)


@check
def convolutions() -> None:
    for dtype in (torch.float32, torch.bfloat16, torch.float16):
        same_as_cpu(nn.Conv2d(4, 4, 3, groups=4), randn(2, 4, 5, 5).to(memory_format=torch.channels_last), dtype=dtype)
        same_as_cpu(nn.ConvTranspose1d(2, 3, 2, stride=2), randn(2, 2, 5), dtype=dtype)
        same_as_cpu(nn.Sequential(nn.Conv3d(2, 2, 2, dilation=2), nn.AvgPool3d(2)), randn(1, 2, 4, 4, 4), dtype=dtype)


class Packing(nn.Module):
    def __init__(self, rnn: nn.Module) -> None:
        super().__init__()
        self.rnn = rnn

    def forward(self, batch: Tensor) -> Any:
        output, state = self.rnn(nn.utils.rnn.pack_padded_sequence(batch, [2, 4, 3], enforce_sorted=False))
        return nn.utils.rnn.pad_packed_sequence(output)[0], state


@check
def recurrent_networks() -> None:
    for kind, has_bias in itertools.product((nn.LSTM, nn.GRU, nn.RNN), (True, False)):
        rnn = kind(3, 5, 2, bias=has_bias, bidirectional=True)
        same_as_cpu(rnn, randn(4, 3, 3))
        same_as_cpu(Packing(rnn), randn(4, 3, 3))
        with torch.autocast("cuda"):
            output = rnn.cuda()(randn(4, 3, 3, device="cuda"))[0]
        output.sum().backward()
    same_as_cpu(nn.LSTMCell(3, 5), randn(2, 3))
    same_as_cpu(nn.GRUCell(3, 5), randn(2, 3))


@check
def sync_batch_norms_ops() -> None:
    """The parts of a batch stand for ranks."""
    batch, gradient, norm = randn(5, 3, 4, requires_grad=True), randn(5, 3, 4), nn.BatchNorm1d(3)
    nn.init.normal_(norm.weight)
    own = copy.deepcopy(norm).cuda().requires_grad_(False)
    wanted = norm(batch)
    wanted.backward(gradient)

    parts, gradients, counts = batch.detach().cuda().split([2, 3]), gradient.cuda().split([2, 3]), torch.tensor([8, 12], device="cuda")
    stats = map(torch.stack, zip(*(torch.batch_norm_stats(part, norm.eps) for part in parts)))
    mean, inverse = torch.batch_norm_gather_stats_with_counts(parts[0], *stats, own.running_mean, own.running_var, 0.1, norm.eps, counts.float())
    assert_close(torch.cat([torch.batch_norm_elemt(part, own.weight, own.bias, mean, inverse, norm.eps) for part in parts]), wanted)
    assert_close((own.running_mean, own.running_var), (norm.running_mean, norm.running_var))
    reduced = [torch.batch_norm_backward_reduce(*pair, mean, inverse, own.weight, True, True, True) for pair in zip(gradients, parts)]
    sums = [sum(each) for each in zip(*reduced)]
    assert_close(sums[2:], [norm.weight.grad, norm.bias.grad])
    of_parts = [torch.batch_norm_backward_elemt(*pair, mean, inverse, own.weight, *sums[:2], counts.int()) for pair in zip(gradients, parts)]
    assert_close(torch.cat(of_parts), batch.grad)


@check
def norms_softmax_and_losses() -> None:
    for dtype in (torch.float32, torch.bfloat16, torch.float16):
        same_as_cpu(nn.RMSNorm((3, 4), 1e-5), randn(2, 3, 4), dtype=dtype)
        same_as_cpu(lambda x: (x.softmax(-1, torch.float32), x.log_softmax(0, torch.float32)), randn(2, 4), dtype=dtype)
        same_as_cpu(functional.multi_margin_loss, randn(2, 4), torch.tensor([1, 3]), dtype=dtype)
    same_as_cpu(lambda x, y: functional.ctc_loss(x.log_softmax(2), y, [5], [2]), randn(5, 1, 4), torch.tensor([[1, 2]]))
    with quiet():
        assert torch.fft.rfft(randn(8, device="cuda").half()).abs().dtype == torch.float16


@check
def counting_integers() -> None:
    counts = torch.histc(torch.tensor([0, 2, 2], device="cuda"), 3, 0, 3)
    assert counts.dtype == torch.int64 and counts.tolist() == [1, 0, 2]


@check
def windows() -> None:
    assert_close(torch.kaiser_window(5, device="cuda"), torch.kaiser_window(5))


@check
def dropout() -> None:
    ones = torch.ones(1000, device="cuda", requires_grad=True)
    output = functional.dropout(ones, 0.75)
    output.sum().backward()
    assert set(output.tolist()) == {0, 4} and 200 < output.count_nonzero() < 300
    assert torch.equal(ones.grad, output) and not torch.equal(functional.dropout(ones, 0.75), output)


def on_backend(backend: SDPBackend, *inputs: Tensor, **options: Any) -> Tensor:
    with sdpa_kernel(backend if inputs[0].is_cuda else SDPBackend.MATH):
        return attend(*inputs, **options)


@check
def attention_backends() -> None:
    query, key, value = randn(3, 2, 5, 4, 8).transpose(2, 3)
    for backend in (*FUSED, SDPBackend.MATH):
        function = functools.partial(on_backend, backend)
        same_as_cpu(functools.partial(function, is_causal=True, scale=0.5), query, key, value, dtype=torch.float16)
        same_as_cpu(functools.partial(function, enable_gqa=True), query, key[:, :2], value[:, :2], dtype=torch.float16)
    function = functools.partial(on_backend, SDPBackend.EFFICIENT_ATTENTION)
    same_as_cpu(function, query, key, value, randn(5, 5))
    same_as_cpu(function, query, key, value, randn(2, 1, 5, 5) > 0)
    same_as_cpu(functools.partial(function, is_causal=True), query, key[:, :, :3], value[:, :, :3, :4])
    with raises("No available kernel"):
        on_backend(SDPBackend.FLASH_ATTENTION, query.cuda(), key.cuda(), value.cuda())
    with torch.inference_mode(), torch.autocast("cuda", torch.bfloat16):
        assert on_backend(SDPBackend.FLASH_ATTENTION, query.cuda(), key.cuda(), value.cuda()).dtype == torch.bfloat16
    for dtype in (torch.float32, torch.float16):
        call = torch.backends.cuda.SDPAParams(*[query.to("cuda", dtype)] * 3, None, 0.0, False, False)
        assert torch.backends.cuda.can_use_flash_attention(call) == (dtype == torch.float16)
        assert torch.backends.cuda.can_use_efficient_attention(call)


@check
def attention_with_dropout() -> None:
    """With the identity for values, the output shows which weights were kept."""
    query, key = (randn(1, 2, 8, 8, device="cuda", requires_grad=True) for _ in range(2))
    output = on_backend(SDPBackend.EFFICIENT_ATTENTION, query, key, torch.eye(8, device="cuda").expand(1, 2, 8, 8), dropout_p=0.5)
    wanted = (query @ key.mT / 8**0.5).softmax(-1) * (output != 0) * 2
    assert 30 < output.count_nonzero() < 98
    assert_close(output, wanted)
    assert_close(*(torch.autograd.grad(each.square().sum(), (query, key)) for each in (output, wanted)))


@check
def attention_of_other_lengths() -> None:
    def of_sequences(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        bounds = torch.tensor([0, 2, 7], dtype=torch.int32, device=query.device)
        return torch.ops.aten._flash_attention_forward(query, key, value, bounds, bounds, 5, 5, 0.0, True, False)[0]

    def one_by_one(*inputs: Tensor) -> Tensor:
        parts = zip(*(tensor.transpose(0, 1).split([2, 5], 1) for tensor in inputs))
        return torch.cat([attend(*part, is_causal=True) for part in parts], 1).transpose(0, 1)

    def from_bottom_right(*inputs: Tensor) -> Tensor:
        transposed = (tensor.transpose(1, 2) for tensor in inputs)
        return torch.ops.aten._efficient_attention_forward(*transposed, None, None, None, None, None, 0.0, 2, True)[0].transpose(1, 2)

    same_as_cpu(of_sequences, *randn(3, 7, 2, 8), dtype=torch.float16, reference=one_by_one)
    inputs, masked = (randn(1, 2, 3, 8), *randn(2, 1, 2, 5, 8)), functools.partial(attend, attn_mask=torch.ones(3, 5).tril(2).bool())
    same_as_cpu(from_bottom_right, *inputs, reference=masked)
    same_as_cpu(lambda *given: torch._scaled_dot_product_flash_attention(*given, 0.0, True)[0], *inputs, dtype=torch.float16, reference=masked)


@check
def transformers() -> None:
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, 8, 0.0, batch_first=True), 2)
    batch, padding = randn(2, 4, 16), torch.arange(4) >= torch.tensor([[4], [2]])
    same_as_cpu(encoder, batch, None, padding)
    own = copy.deepcopy(encoder.eval()).cuda()
    with torch.no_grad(), quiet():
        assert_close(own(batch.cuda(), None, padding.cuda()), encoder(batch, None, padding))
        assert_close(own.layers[0].self_attn(*[batch.cuda()] * 3), encoder.layers[0].self_attn(*[batch] * 3))
        with torch.autocast("cuda"):
            assert_close(own(batch.cuda()), encoder(batch), 0.02)


@check
def optimizers() -> None:
    for kind, way in itertools.product((torch.optim.AdamW, torch.optim.SGD), ("fused", "foreach")):
        model, batch = nn.Linear(3, 2), randn(4, 3)
        own = copy.deepcopy(model).cuda()
        optimizer, own_optimizer, scaler = kind(model.parameters(), 0.1), kind(own.parameters(), 0.1, **{way: True}), torch.amp.GradScaler()
        model(batch).square().sum().backward()
        optimizer.step()
        for factor in (torch.inf, 1):
            own_optimizer.zero_grad()
            scaler.scale(own(batch.cuda()).square().sum() * factor).backward()
            scaler.step(own_optimizer)
            scaler.update()
        assert scaler.get_scale() == 2**15
        assert_close(own.weight, model.weight)


@check
def products() -> None:
    left, right = randn(32, 16, device="cuda").bfloat16(), randn(32, 16, device="cuda").bfloat16().t()
    assert torch.equal(torch.mm(left, right, out_dtype=torch.float32), left.float() @ right.float())
    assert torch.baddbmm(left[0, 0].float(), left[None], right[None], out_dtype=torch.float32, beta=2).dtype == torch.float32
    ends = torch.tensor([16, 32], dtype=torch.int32, device="cuda")
    assert_close(torch._grouped_mm(left, torch.stack([right.t(), -right.t()]).mT, ends), torch.cat([left[:16] @ right, left[16:] @ -right]), 0.02)
    left, right = left.to(torch.float8_e4m3fn), right.to(torch.float8_e4m3fn)
    for scales in (torch.rand(2, device="cuda"), (torch.rand(32, 1, device="cuda"), torch.rand(1, 32, device="cuda"))):
        assert_close(torch._scaled_mm(left, right, *scales, out_dtype=torch.float32), left.float() @ right.float() * scales[0] * scales[1])
    with raises("not implemented for 'Long'"):
        ends.long()[None] @ ends.long()[:, None]


@check
def fsdps_copies() -> None:
    tensors = [randn(5, 2), randn(3)]
    assert_close(torch._chunk_cat([tensor.cuda() for tensor in tensors], 0, 2), torch._chunk_cat(tensors, 0, 2))
    parts = [torch.empty(size, 2, device="cuda") for size in (2, 3)]
    torch.split_with_sizes_copy(tensors[0].cuda(), [2, 3], out=parts)
    assert_close(torch.cat(parts), tensors[0])


@check
def sparse_tensors() -> None:
    dense, other = randn(4, 4).relu(), randn(4, 2)
    for layout in (torch.sparse_coo, torch.sparse_csr, torch.sparse_csc):
        with quiet():
            sparse = dense.to("cuda:1").to_sparse(layout=layout)
        assert sparse.device == sparse.values().device == torch.device("cuda:1")
        assert_close(sparse @ other.to("cuda:1"), dense @ other)
        assert_close(sparse.clone().mul_(2).cpu().cuda().to_dense(), dense * 2)
        assert "cuda:1" in repr(sparse)
        with raises("same device"):
            sparse @ other.cuda()
    with quiet():
        assert torch.sparse_coo_tensor(torch.tensor([[1]], device="cuda:1"), torch.ones(1, device="cuda:1")).to_dense().tolist() == [0, 1]
    same_as_cpu(lambda left, right: torch.sparse.mm(left.to_sparse(), right), dense, other)


@check
def sparse_gradients() -> None:
    for kind, optimizer_kind in itertools.product((nn.Embedding, nn.EmbeddingBag), (torch.optim.SparseAdam, torch.optim.SGD)):
        model = kind(6, 3, sparse=True)
        own = copy.deepcopy(model).to("cuda:1")
        for each in (model, own):
            for _ in range(2):
                each(torch.tensor([[1, 4, 1]], device=each.weight.device)).square().sum().backward()
            assert each.weight.grad.is_sparse
            with quiet():
                optimizer_kind(each.parameters(), 0.1).step()
        assert_close(own.weight, model.weight)


@check
def nested_tensors() -> None:
    def padded(layout: torch.layout, *parts: Tensor) -> Tensor:
        with quiet():
            return (torch.nested.as_nested_tensor(list(parts), layout=layout).relu() * 2).to_padded_tensor(0.0)

    same_as_cpu(functools.partial(padded, torch.strided), randn(2, 3), randn(4, 3))


if __name__ == "__main__":
    run()
