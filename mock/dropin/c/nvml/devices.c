#include "devices.h"

#include <stdio.h>

/* An nvmlDevice_t points at its GPU's element of this. */
static char devices[MAX_GPUS];
/* Counts the inits that no shutdown has yet undone. */
static int users;

nvmlDevice_t device_of(int gpu) { return (nvmlDevice_t)&devices[gpu]; }

int gpu_of(nvmlDevice_t device) { return (int)((char *)device - devices); }

nvmlReturn_t check_device(nvmlDevice_t device, bool arguments_are_valid) {
    acmock_has_hub(); /* so that the query is noted */
    if (__atomic_load_n(&users, __ATOMIC_RELAXED) == 0) return NVML_ERROR_UNINITIALIZED;
    bool is_device = (uintptr_t)device - (uintptr_t)devices < (uintptr_t)acmock_gpu_count();
    return is_device && arguments_are_valid ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t check_arguments(bool are_valid) { return check_device(device_of(0), are_valid); }

nvmlReturn_t read_sensor(nvmlDevice_t device, enum sensor sensor, int64_t index, int64_t *value) {
    struct reply reply = ASK(read_sensor, NULL, .gpu = gpu_of(device), .sensor = sensor, .index = index);
    *value = reply.result.reading.value;
    if (reply.status != STATUS_OK) return NVML_ERROR_DRIVER_NOT_LOADED;
    return (nvmlReturn_t)reply.result.reading.nvml_result;
}

nvmlReturn_t check_and_read(nvmlDevice_t device, bool arguments_are_valid, enum sensor sensor, int64_t *value) {
    nvmlReturn_t result = check_device(device, arguments_are_valid);
    if (result != NVML_SUCCESS) return result;
    return read_sensor(device, sensor, 0, value);
}

nvmlReturn_t read_unsigned(nvmlDevice_t device, enum sensor sensor, unsigned *output) {
    int64_t value;
    nvmlReturn_t result = check_and_read(device, output != NULL, sensor, &value);
    if (result == NVML_SUCCESS) *output = (unsigned)value;
    return result;
}

nvmlReturn_t check_answering(nvmlDevice_t device, bool arguments_are_valid) {
    int64_t model;
    return check_and_read(device, arguments_are_valid, SENSOR_MODEL, &model);
}

nvmlReturn_t give_number(nvmlDevice_t device, unsigned *output, unsigned value) {
    nvmlReturn_t result = check_device(device, output != NULL);
    if (result == NVML_SUCCESS) *output = value;
    return result;
}

nvmlReturn_t give_text(nvmlDevice_t device, char *output, unsigned size, const char *text) {
    nvmlReturn_t result = check_device(device, output != NULL);
    if (result != NVML_SUCCESS) return result;
    if (strlen(text) >= size) return NVML_ERROR_INSUFFICIENT_SIZE;
    strcpy(output, text);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlInit_v2(void) {
    if (!acmock_has_hub()) return NVML_ERROR_DRIVER_NOT_LOADED;
    __atomic_add_fetch(&users, 1, __ATOMIC_RELAXED);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlInit(void) { return nvmlInit_v2(); }

nvmlReturn_t nvmlInitWithFlags(unsigned flags UNUSED) { return nvmlInit_v2(); }

nvmlReturn_t nvmlShutdown(void) {
    nvmlReturn_t result = check_arguments(true);
    if (result == NVML_SUCCESS) __atomic_sub_fetch(&users, 1, __ATOMIC_RELAXED);
    return result;
}

static const struct {
    int result;
    const char *words;
} errors[] = {
#include "error_list.h"
};

const char *nvmlErrorString(nvmlReturn_t result) {
    if (result == NVML_ERROR_UNINITIALIZED) return "NVML has not been initialized";
    if (result == NVML_ERROR_DRIVER_NOT_LOADED) return "the mock's hub is not running";
    if (result == NVML_ERROR_GPU_IS_LOST) return "the GPU has fallen off the bus";
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (errors[i].result == (int)result) return errors[i].words;
    return "unknown error";
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned size) { return give_text(device_of(0), version, size, DRIVER_VERSION); }

/* It is CUDA's major release, and then the driver's version. */
nvmlReturn_t nvmlSystemGetNVMLVersion(char *version, unsigned size) {
    char text[NVML_SYSTEM_NVML_VERSION_BUFFER_SIZE];
    snprintf(text, sizeof text, "%d.%s", DRIVER_RELEASE / 1000, DRIVER_VERSION);
    return give_text(device_of(0), version, size, text);
}

/* It needs no init. */
nvmlReturn_t nvmlSystemGetCudaDriverVersion(int *version) {
    acmock_has_hub(); /* so that the query is noted */
    if (version == NULL) return NVML_ERROR_INVALID_ARGUMENT;
    *version = DRIVER_RELEASE;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int *version) { return nvmlSystemGetCudaDriverVersion(version); }
