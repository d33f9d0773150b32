// Pinned memory, which is any host memory that is known as such.
#pragma once

#include <ATen/core/CachingHostAllocator.h>

namespace allcheck {

at::HostAllocator *pinned_allocator();
bool is_pinned(const void *pointer);

} // namespace allcheck
