// Runs an op on CUDA tensors with the CPU's kernel, and checks it as a GPU would: its devices, and what its stream runs after.
#pragma once

#include "op_rules.h"

namespace allcheck {

// Takes the op's arguments from the stack, and leaves its results there.
void run_op(const c10::OperatorHandle &op, const OpRule &rule, torch::jit::Stack *stack);

// Tensor.copy_, of which either side may be on any device.
at::Tensor &copy(at::Tensor &to, const at::Tensor &from, bool non_blocking);

} // namespace allcheck
