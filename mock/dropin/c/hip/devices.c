/* Versions and devices. A hipDevice_t is an ordinal. */
#include "../client/error_names.h"
#include "api.h"

/* ROCm 6.4. */
#define HIP_RELEASE 60400000

static bool is_device(int ordinal) { return acmock_gpu_of(ordinal) >= 0; }

const char *hipGetErrorString(hipError_t error) {
    const char *text = acmock_error_description((int)error);
    return text != NULL ? text : "unknown error";
}

hipError_t hipInit(unsigned flags) { return check_arguments(flags == 0); }

hipError_t hipDriverGetVersion(int *version) {
    hipError_t error = check_arguments(version != NULL);
    if (error == hipSuccess) *version = HIP_RELEASE;
    return error;
}

hipError_t hipGetDeviceCount(int *count) {
    hipError_t error = check_arguments(count != NULL);
    if (error == hipSuccess) *count = acmock_visible_count();
    return error;
}

hipError_t hipDeviceGet(hipDevice_t *device, int ordinal) {
    hipError_t error = check_arguments(device != NULL && is_device(ordinal));
    if (error == hipSuccess) *device = ordinal;
    return error;
}

hipError_t hipDeviceGetName(char *name, int size, hipDevice_t device) {
    hipError_t error = check_arguments(name != NULL && size > 0 && is_device(device));
    if (error == hipSuccess) acmock_name(acmock_gpu_of(device), name, (size_t)size);
    return error;
}

hipError_t hipDeviceGetUuid(hipUUID *uuid, hipDevice_t device) {
    hipError_t error = check_arguments(uuid != NULL && is_device(device));
    if (error == hipSuccess) acmock_uuid(acmock_gpu_of(device), uuid->bytes);
    return error;
}

hipError_t hipDeviceGetPCIBusId(char *text, int size, int device) {
    hipError_t error = check_arguments(text != NULL && size > 0 && is_device(device));
    if (error == hipSuccess) acmock_pci_text(acmock_gpu_of(device), text, (size_t)size);
    return error;
}

hipError_t hipSetDevice(int ordinal) {
    hipError_t error = check_arguments(is_device(ordinal));
    if (error == hipSuccess) acmock_set_current(acmock_gpu_of(ordinal));
    return error;
}

hipError_t hipGetDevice(int *ordinal) {
    hipError_t error = check_arguments(ordinal != NULL);
    if (error == hipSuccess) *ordinal = acmock_ordinal_of(acmock_current_or_first());
    return error;
}

hipError_t hipDeviceCanAccessPeer(int *can, int device, int peer) {
    hipError_t error = check_arguments(can != NULL && is_device(device) && is_device(peer));
    if (error == hipSuccess) *can = device != peer;
    return error;
}

/* Mock GPUs can always reach each other's memory. */
hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) { return check_arguments(flags == 0 && is_device(peer)); }

hipError_t hipDeviceSynchronize(void) {
    hipError_t error = check_runtime();
    if (error != hipSuccess) return error;
    return hip_result(acmock_device_sync_explicitly(acmock_current_or_first(), CALLER));
}
