/* libnvidia-ml.so.1: NVML. What a GPU is like comes from client/hardware.h, and each reading from the hub, which is what plays an unhealthy GPU.
 * A function writes its outputs only on success. This header has NVML's own declarations, and the client's. */
#ifndef ALLCHECK_NVML_API_H
#define ALLCHECK_NVML_API_H

#include "../client/client.h"
#include "../vendor.h"

/* The library has each function's older versions too, under the names that the header would otherwise take for the newest. */
#define NVML_NO_UNVERSIONED_FUNC_DEFS

#ifdef VENDOR_HEADERS
#include <nvml.h>
#else
#include "../include/nvml.h"
#endif

#endif
