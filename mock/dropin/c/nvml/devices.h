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
/* Checks the device and the caller's arguments, and reads a sensor that has one value. */
HIDDEN nvmlReturn_t check_and_read(nvmlDevice_t device, bool arguments_are_valid, enum sensor sensor, int64_t *value);
/* The same for a caller whose only argument is the output, which it sets. An enumeration's may be passed as an unsigned's. */
HIDDEN nvmlReturn_t read_unsigned(nvmlDevice_t device, enum sensor sensor, unsigned *output);
/* Checks them, and that the GPU answers: a fault can make it fail every reading. */
HIDDEN nvmlReturn_t check_answering(nvmlDevice_t device, bool arguments_are_valid);

/* Each checks the device and the output, and gives the value. An enumeration's output may be passed as an unsigned's. */
HIDDEN nvmlReturn_t give_number(nvmlDevice_t device, unsigned *output, unsigned value);
HIDDEN nvmlReturn_t give_text(nvmlDevice_t device, char *output, unsigned size, const char *text);

#endif
