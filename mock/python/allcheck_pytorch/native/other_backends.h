// Sees each collective before its backend does. It gives Gloo views of CUDA tensors, and names a CPU tensor that is given to NCCL.
#pragma once

namespace allcheck {

void install_collective_hooks();

} // namespace allcheck
