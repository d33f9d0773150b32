#include "devices.h"

static bool initialized;

bool is_initialized(void) { return __atomic_load_n(&initialized, __ATOMIC_RELAXED); }

CUresult check_device(CUdevice device, bool arguments_are_valid) {
    if (!is_initialized()) return CUDA_ERROR_NOT_INITIALIZED;
    if (acmock_gpu_of(device) < 0) return CUDA_ERROR_INVALID_DEVICE;
    if (!arguments_are_valid) return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
    if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
    if (!acmock_has_gpus()) return CUDA_ERROR_NO_DEVICE;
    __atomic_store_n(&initialized, true, __ATOMIC_RELAXED);
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    if (version == NULL) return CUDA_ERROR_INVALID_VALUE;
    *version = DRIVER_RELEASE;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    if (text == NULL) return CUDA_ERROR_INVALID_VALUE;
    *text = acmock_gpu_error_text((int)error);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    if (!is_initialized()) return CUDA_ERROR_NOT_INITIALIZED;
    if (count == NULL) return CUDA_ERROR_INVALID_VALUE;
    *count = acmock_visible_count();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    CUresult result = check_device(ordinal, device != NULL);
    if (result == CUDA_SUCCESS) *device = ordinal;
    return result;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    CUresult result = check_device(device, name != NULL && size > 0);
    if (result == CUDA_SUCCESS) acmock_name(acmock_gpu_of(device), name, (size_t)size);
    return result;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    CUresult result = check_device(device, uuid != NULL);
    if (result == CUDA_SUCCESS) acmock_uuid(acmock_gpu_of(device), uuid->bytes);
    return result;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    CUresult result = check_device(device, value != NULL);
    if (result != CUDA_SUCCESS) return result;
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) *value = COMPUTE_CAPABILITY_MAJOR;
    else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) *value = COMPUTE_CAPABILITY_MINOR;
    else return CUDA_ERROR_NOT_SUPPORTED;
    return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
    CUresult result = check_device(device, true);
    if (result != CUDA_SUCCESS) return result;
    result = check_device(peer, can != NULL);
    if (result == CUDA_SUCCESS) *can = device != peer;
    return result;
}
