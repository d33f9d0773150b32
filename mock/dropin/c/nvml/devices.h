/* Starting NVML, its devices, and the reading of their sensors. */
#ifndef ALLCHECK_NVML_DEVICES_H
#define ALLCHECK_NVML_DEVICES_H

#include "api.h"

/* Returns NVML_SUCCESS if NVML is initialized, there are GPUs, and the caller's arguments are valid. */
HIDDEN nvmlReturn_t check_arguments(bool are_valid);
/* The same, if the device is one of the GPUs too. */
HIDDEN nvmlReturn_t check_device(nvmlDevice_t device, bool arguments_are_valid);

/* Each needs an argument that is known to be valid. */
HIDDEN nvmlDevice_t device_of(int gpu);
HIDDEN int gpu_of(nvmlDevice_t device);

/* Reads a sensor of a device that has been checked. The index is as in struct read_sensor_request. It always sets *value. */
HIDDEN nvmlReturn_t read_sensor(nvmlDevice_t device, enum sensor sensor, int64_t index, int64_t *value);

#endif
