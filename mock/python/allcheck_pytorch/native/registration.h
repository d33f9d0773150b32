// Puts the mock's kernels in torch's dispatcher, over any that are CUDA's.
#pragma once

namespace allcheck {

void install_kernels();

} // namespace allcheck
