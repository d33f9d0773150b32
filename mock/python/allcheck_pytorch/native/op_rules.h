// How each of torch's ops is to run on a mock GPU.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "host_kernels.h"

namespace allcheck {

enum class Treatment {
    // torch's own kernel serves every device.
    LEAVE,
    // The kernel that is registered for the CPU only looks at sizes and strides, or calls other ops, and so gets the CUDA tensors.
    PASS_THROUGH,
    // The CPU's kernel gets views of the tensors.
    ON_HOST,
    // Only CUDA has a kernel.
    REFUSE,
};

struct ArgumentRule {
    bool is_written;
    // Whether it may be a CPU tensor, with dimensions, beside CUDA ones.
    bool may_be_on_cpu;
};

struct OpRule {
    // The key is the CPU's for a layout, such as SparseCPU, and the rule is for CUDA tensors of that layout.
    OpRule(const c10::OperatorHandle &op, c10::DispatchKey host_key);

    // As in "add_". It lasts as long as the process.
    const char *name;
    Treatment treatment;
    c10::DispatchKeySet host_keys;
    HostKernel host_kernel;
    std::vector<ArgumentRule> arguments;
    // Whether its kernel is made of other ops, which can see to tensors on several devices.
    bool is_composite;
    bool touches_data;
    // Whether the host must know the data to go on, and so waits for the stream.
    bool syncs_host;
    bool is_random;
};

// Returns CUDA for CPU, SparseCUDA for SparseCPU, and so on.
c10::DispatchKey cuda_key_like(c10::DispatchKey host_key);

} // namespace allcheck
