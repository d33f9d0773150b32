// Finds the host's use of a pinned tensor that a non-blocking copy may still be filling.
// It sees ops and tolist(), but not reads through a pointer, such as NumPy's or torch.save's.
#pragma once

#include <ATen/core/Tensor.h>

#include "streams.h"

namespace allcheck {

// Has every op watched until the host has waited for the point, or the tensor's storage is freed.
void note_copy_to_host(const at::Tensor &to, Point point);

} // namespace allcheck
