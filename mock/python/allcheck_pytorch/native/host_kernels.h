// What runs on the host's views for the ops whose CUDA kernel takes other types than the CPU's does.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <string_view>

namespace allcheck {

// Takes CPU tensors from the stack. The keys lead to the op's own kernel for the CPU.
using HostKernel = void (*)(const c10::OperatorHandle &op, c10::DispatchKeySet keys, torch::jit::Stack *stack);

// The name is as in "add_". For most ops the result only calls the CPU's kernel.
HostKernel host_kernel_of(std::string_view name, c10::DispatchKey host_key);

} // namespace allcheck
