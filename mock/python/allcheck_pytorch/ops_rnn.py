"""The cells of LSTM and GRU, which torch calls for each step on a GPU without cuDNN. A workspace is what the backward pass needs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def _biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return gates if bias is None else gates + bias


def _through_sigmoid(gradient: Tensor, output: Tensor) -> Tensor:
    return gradient * output * (1 - output)


def _through_tanh(gradient: Tensor, output: Tensor) -> Tensor:
    return gradient * (1 - output * output)


def _lstm(from_input: Tensor, from_hidden: Tensor, cell: Tensor, input_bias: Tensor | None = None, hidden_bias: Tensor | None = None) -> Any:
    workspace = _biased(from_input, input_bias) + _biased(from_hidden, hidden_bias)
    admit, forget, candidate, emit = workspace.chunk(4, 1)
    new_cell = forget.sigmoid_() * cell + admit.sigmoid_() * candidate.tanh_()
    return emit.sigmoid_() * new_cell.tanh(), new_cell, workspace


def _lstm_backward(of_hidden: Tensor | None, of_cell: Tensor | None, cell: Tensor, new_cell: Tensor, workspace: Tensor, has_bias: bool) -> Any:
    if of_hidden is None and of_cell is None:
        return None, None, None
    admit, forget, candidate, emit = workspace.chunk(4, 1)
    squashed = new_cell.tanh()
    of_hidden = torch.zeros_like(cell) if of_hidden is None else of_hidden
    of_new_cell = _biased(_through_tanh(of_hidden * emit, squashed), of_cell)
    parts = (
        _through_sigmoid(of_new_cell * candidate, admit),
        _through_sigmoid(of_new_cell * cell, forget),
        _through_tanh(of_new_cell * admit, candidate),
        _through_sigmoid(of_hidden * squashed, emit),
    )
    of_gates = torch.cat(parts, 1)
    return of_gates, of_new_cell * forget, of_gates.sum(0) if has_bias else None


def _gru(from_input: Tensor, from_hidden: Tensor, hidden: Tensor, input_bias: Tensor | None = None, hidden_bias: Tensor | None = None) -> Any:
    input_reset, input_update, input_new = _biased(from_input, input_bias).chunk(3, 1)
    hidden_reset, hidden_update, hidden_new = _biased(from_hidden, hidden_bias).chunk(3, 1)
    reset, update = (input_reset + hidden_reset).sigmoid(), (input_update + hidden_update).sigmoid()
    new = (input_new + reset * hidden_new).tanh()
    return new + update * (hidden - new), torch.cat((reset, update, new, hidden, hidden_new), 1)


def _gru_backward(gradient: Tensor, workspace: Tensor, has_bias: bool) -> Any:
    reset, update, new, hidden, hidden_new = workspace.chunk(5, 1)
    of_new = _through_tanh(gradient * (1 - update), new)
    of_reset = _through_sigmoid(of_new * hidden_new, reset)
    of_update = _through_sigmoid(gradient * (hidden - new), update)
    of_gates = torch.cat((of_reset, of_update, of_new), 1), torch.cat((of_reset, of_update, of_new * reset), 1)
    return *of_gates, gradient * update, *(each.sum(0) if has_bias else None for each in of_gates)


KERNELS: dict[str, Callable[..., Any]] = {
    "_thnn_fused_lstm_cell": _lstm,
    "_thnn_fused_lstm_cell_backward_impl": _lstm_backward,
    "_thnn_fused_gru_cell": _gru,
    "_thnn_fused_gru_cell_backward": _gru_backward,
}
