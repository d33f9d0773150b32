// The random numbers of a mock GPU. A generator's state is a seed and an offset, as Philox's is, which DTensor relies on.
#pragma once

#include <ATen/core/Generator.h>

namespace allcheck {

at::Generator new_generator(c10::DeviceIndex device);
const at::Generator &default_generator(c10::DeviceIndex device);

// Moves a CUDA generator on by one op, and returns the seed from which the CPU's kernel is to draw that op's numbers.
// The first op after seeding draws what it would on the CPU.
uint64_t take_seed(const at::Generator &generator);

} // namespace allcheck
