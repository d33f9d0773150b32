/* Starting the driver, and its devices. A CUdevice is an ordinal. */
#ifndef ALLCHECK_CUDA_DEVICES_H
#define ALLCHECK_CUDA_DEVICES_H

#include "api.h"

/* Returns CUDA_SUCCESS if the driver is started, and the caller's arguments are valid. It is for a call that needs no context. */
HIDDEN CUresult check_started(bool arguments_are_valid);
/* The same, if the device is visible too. */
HIDDEN CUresult check_device(CUdevice device, bool arguments_are_valid);

#endif
