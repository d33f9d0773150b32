#include "devices.h"

#undef cuDeviceGetUuid /* CUDA 13's header renames it, and the library has both */

CUresult check_started(bool arguments_are_valid) {
    acmock_begin_call();
    if (!acmock_driver_is_started()) return CUDA_ERROR_NOT_INITIALIZED;
    if (!arguments_are_valid) return driver_error(CUDA_ERROR_INVALID_VALUE);
    return CUDA_SUCCESS;
}

CUresult check_device(CUdevice device, bool arguments_are_valid) {
    acmock_has_hub(); /* so that the query is noted */
    if (acmock_driver_is_started() && acmock_gpu_of(device) < 0) return CUDA_ERROR_INVALID_DEVICE;
    return check_started(arguments_are_valid);
}

CUresult cuInit(unsigned flags) {
    if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
    if (!acmock_has_gpus()) return CUDA_ERROR_NO_DEVICE;
    acmock_start_driver();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    acmock_has_hub(); /* so that the query is noted */
    CUresult result = check_started(count != NULL);
    if (result == CUDA_SUCCESS) *count = acmock_visible_count();
    return result;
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

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
    CUresult result = check_device(device, uuid != NULL);
    if (result == CUDA_SUCCESS) acmock_uuid(acmock_gpu_of(device), uuid->bytes);
    return result;
}

/* The two differ only under MIG. */
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) { return cuDeviceGetUuid_v2(uuid, device); }

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device) {
    CUresult result = check_device(device, bytes != NULL);
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_memory_info(acmock_gpu_of(device), NULL, bytes));
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    CUresult result = check_device(device, value != NULL);
    if (result != CUDA_SUCCESS) return result;
    return acmock_attribute(acmock_gpu_of(device), (int)attribute, value) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice device) {
    CUresult result = check_device(device, major != NULL && minor != NULL);
    if (result != CUDA_SUCCESS) return result;
    *major = COMPUTE_CAPABILITY_MAJOR;
    *minor = COMPUTE_CAPABILITY_MINOR;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *text, int size, CUdevice device) {
    CUresult result = check_device(device, text != NULL && size > 0);
    if (result == CUDA_SUCCESS) acmock_pci_text(acmock_gpu_of(device), text, (size_t)size);
    return result;
}

CUresult cuDeviceGetByPCIBusId(CUdevice *device, const char *text) {
    CUresult result = check_started(device != NULL && text != NULL);
    if (result != CUDA_SUCCESS) return result;
    int gpu;
    if (!acmock_parse_pci(text, &gpu)) return CUDA_ERROR_INVALID_VALUE;
    return cuDeviceGet(device, acmock_ordinal_of(gpu));
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
    CUresult result = check_device(device, true);
    if (result != CUDA_SUCCESS) return result;
    result = check_device(peer, can != NULL);
    if (result == CUDA_SUCCESS) *can = device != peer;
    return result;
}

CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attribute, CUdevice from, CUdevice to) {
    CUresult result = check_device(from, value != NULL);
    if (result != CUDA_SUCCESS) return result;
    if (acmock_gpu_of(to) < 0 || to == from) return CUDA_ERROR_INVALID_DEVICE;
    return acmock_peer_attribute((int)attribute, value) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* Only a GPU under MPS can limit a context to some of its multiprocessors. */
CUresult cuDeviceGetExecAffinitySupport(int *is_supported, CUexecAffinityType type, CUdevice device) {
    CUresult result = check_device(device, is_supported != NULL && type == CU_EXEC_AFFINITY_TYPE_SM_COUNT);
    if (result == CUDA_SUCCESS) *is_supported = 0;
    return result;
}
