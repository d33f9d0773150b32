// tiny_cpu is a custom device for Paddle, whose memory is the host's and whose collectives go over Unix sockets.
// Paddle loads it from the folder that CUSTOM_DEVICE_ROOT names. TINY_FAULT plants one of the faults in xccl.cpp.
#pragma once

#include <functional>

#include "paddle/phi/backends/device_ext.h"

// enqueue puts work, which says whether it succeeded, on the device's one queue.
// As on a real device it has not run on return: it runs when the host next waits for the device, so a missing wait reads stale data.
void enqueue(std::function<bool()> work);

// add_xccl fills in the collectives.
void add_xccl(C_DeviceInterface& interface);
