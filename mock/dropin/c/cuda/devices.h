/* Starting the driver, and its devices. A CUdevice is an ordinal. */
#ifndef ALLCHECK_CUDA_DEVICES_H
#define ALLCHECK_CUDA_DEVICES_H

#include "api.h"

/* Whether cuInit has succeeded. */
HIDDEN bool is_initialized(void);

/* Returns CUDA_SUCCESS if the driver is initialized, the device is visible, and the caller's other arguments are valid. */
HIDDEN CUresult check_device(CUdevice device, bool arguments_are_valid);

#endif
