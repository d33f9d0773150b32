#include "devices.h"

#include <stdio.h>

/* An nvmlDevice_t points at its GPU's element of this. */
static char devices[MAX_GPUS];
/* Counts the inits that no shutdown has yet undone. */
static int users;

nvmlDevice_t device_of(int gpu) { return (nvmlDevice_t)&devices[gpu]; }

int gpu_of(nvmlDevice_t device) { return (int)((char *)device - devices); }

nvmlReturn_t check_device(nvmlDevice_t device, bool arguments_are_valid) {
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

nvmlReturn_t nvmlInit_v2(void) {
    if (!acmock_has_hub()) return NVML_ERROR_DRIVER_NOT_LOADED;
    __atomic_add_fetch(&users, 1, __ATOMIC_RELAXED);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlInitWithFlags(unsigned flags UNUSED) { return nvmlInit_v2(); }

nvmlReturn_t nvmlShutdown(void) {
    nvmlReturn_t result = check_arguments(true);
    if (result == NVML_SUCCESS) __atomic_sub_fetch(&users, 1, __ATOMIC_RELAXED);
    return result;
}

const char *nvmlErrorString(nvmlReturn_t result) {
    switch ((int)result) {
    case NVML_SUCCESS: return "success";
    case NVML_ERROR_UNINITIALIZED: return "NVML has not been initialized";
    case NVML_ERROR_INVALID_ARGUMENT: return "invalid argument";
    case NVML_ERROR_NOT_SUPPORTED: return "not supported";
    case NVML_ERROR_NOT_FOUND: return "not found";
    case NVML_ERROR_DRIVER_NOT_LOADED: return "the mock's hub is not running";
    case NVML_ERROR_TIMEOUT: return "timeout";
    case NVML_ERROR_GPU_IS_LOST: return "the GPU has fallen off the bus";
    default: return "unknown error";
    }
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned size) {
    nvmlReturn_t result = check_arguments(version != NULL);
    if (result == NVML_SUCCESS) snprintf(version, size, "allcheck-mock");
    return result;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) {
    nvmlReturn_t result = check_arguments(count != NULL);
    if (result == NVML_SUCCESS) *count = (unsigned)acmock_gpu_count();
    return result;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device) {
    nvmlReturn_t result = check_arguments(device != NULL && index < (unsigned)acmock_gpu_count());
    if (result == NVML_SUCCESS) *device = device_of((int)index);
    return result;
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device) {
    nvmlReturn_t result = check_arguments(uuid != NULL && device != NULL);
    if (result != NVML_SUCCESS) return result;
    int gpu = acmock_gpu_with_uuid(uuid);
    if (gpu < 0) return NVML_ERROR_NOT_FOUND;
    *device = device_of(gpu);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned size) {
    nvmlReturn_t result = check_device(device, name != NULL);
    if (result == NVML_SUCCESS) acmock_name(gpu_of(device), name, size);
    return result;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned size) {
    nvmlReturn_t result = check_device(device, uuid != NULL);
    if (result == NVML_SUCCESS) acmock_uuid_text(gpu_of(device), uuid, size);
    return result;
}
