/* How the machine is set up: as a plain server, with persistence and ECC on, and MIG, displays and virtualization off. */
#include "devices.h"

/* What an H100 could be split into. */
#define MAX_MIG_DEVICES 7

static nvmlReturn_t give_state(nvmlDevice_t device, nvmlEnableState_t *output, nvmlEnableState_t state) {
    return give_number(device, (unsigned *)output, state);
}

/* Gives a mode that no reboot would change. */
static nvmlReturn_t give_lasting(nvmlDevice_t device, unsigned *current, unsigned *pending, unsigned mode) {
    nvmlReturn_t result = check_device(device, current != NULL && pending != NULL);
    if (result != NVML_SUCCESS) return result;
    *current = mode;
    *pending = mode;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPersistenceMode(nvmlDevice_t device, nvmlEnableState_t *mode) { return give_state(device, mode, NVML_FEATURE_ENABLED); }

nvmlReturn_t nvmlDeviceGetPowerManagementMode(nvmlDevice_t device, nvmlEnableState_t *mode) { return give_state(device, mode, NVML_FEATURE_ENABLED); }

nvmlReturn_t nvmlDeviceGetDisplayMode(nvmlDevice_t device, nvmlEnableState_t *mode) { return give_state(device, mode, NVML_FEATURE_DISABLED); }

nvmlReturn_t nvmlDeviceGetDisplayActive(nvmlDevice_t device, nvmlEnableState_t *is_active) { return give_state(device, is_active, NVML_FEATURE_DISABLED); }

nvmlReturn_t nvmlDeviceGetAccountingMode(nvmlDevice_t device, nvmlEnableState_t *mode) { return give_state(device, mode, NVML_FEATURE_DISABLED); }

nvmlReturn_t nvmlDeviceGetComputeMode(nvmlDevice_t device, nvmlComputeMode_t *mode) { return give_number(device, (unsigned *)mode, NVML_COMPUTEMODE_DEFAULT); }

nvmlReturn_t nvmlDeviceGetEccMode(nvmlDevice_t device, nvmlEnableState_t *current, nvmlEnableState_t *pending) {
    return give_lasting(device, (unsigned *)current, (unsigned *)pending, NVML_FEATURE_ENABLED);
}

nvmlReturn_t nvmlDeviceGetVirtualizationMode(nvmlDevice_t device, nvmlGpuVirtualizationMode_t *mode) {
    return give_number(device, (unsigned *)mode, NVML_GPU_VIRTUALIZATION_MODE_NONE);
}

/* Zeros say that confidential computing is off. */
nvmlReturn_t nvmlSystemGetConfComputeState(nvmlConfComputeSystemState_t *state) {
    nvmlReturn_t result = check_arguments(state != NULL);
    if (result == NVML_SUCCESS) memset(state, 0, sizeof *state);
    return result;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *current, unsigned *pending) {
    return give_lasting(device, current, pending, NVML_DEVICE_MIG_DISABLE);
}

nvmlReturn_t nvmlDeviceIsMigDeviceHandle(nvmlDevice_t device, unsigned *is_mig) { return give_number(device, is_mig, false); }

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned *count) { return give_number(device, count, MAX_MIG_DEVICES); }

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t *mig) {
    nvmlReturn_t result = check_device(device, mig != NULL && index < MAX_MIG_DEVICES);
    return result == NVML_SUCCESS ? NVML_ERROR_NOT_FOUND : result;
}
