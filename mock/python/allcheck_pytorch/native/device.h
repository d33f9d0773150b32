// Takes torch's CUDA device type over: its guard, hooks and allocators.
#pragma once

#include <c10/core/Device.h>

namespace allcheck {

void install_device();

// Returns the device's index, or the current one if it has none. It throws if there is no such device.
c10::DeviceIndex checked_index(c10::Device device);

} // namespace allcheck
