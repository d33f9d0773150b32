/* The processes that use a GPU. All of them compute: there is no graphics, and no MPS. */
#include <limits.h>
#include <stdio.h>

#include "devices.h"

/* The id of a GPU instance or a compute instance while MIG is off. */
#define NO_INSTANCE UINT_MAX

/* Fills an array that has room for *count entries of the size, and sets *count to the number of processes.
 * The first version's entry is the start of the later ones'. */
static nvmlReturn_t list_processes(nvmlDevice_t device, unsigned *count, void *entries, size_t entry_size) {
    nvmlReturn_t result = check_device(device, count != NULL && (*count == 0 || entries != NULL));
    if (result != NVML_SUCCESS) return result;
    unsigned room = *count;
    for (*count = 0;; ++*count) {
        int64_t pid, bytes;
        result = read_sensor(device, SENSOR_PROCESS, *count, &pid);
        if (result != NVML_SUCCESS) return result;
        if (pid == 0) return *count <= room ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE;
        if (*count >= room) continue;
        read_sensor(device, SENSOR_PROCESS_MEMORY, *count, &bytes);
        nvmlProcessInfo_v2_t entry = {.pid = (unsigned)pid, .usedGpuMemory = bytes, .gpuInstanceId = NO_INSTANCE, .computeInstanceId = NO_INSTANCE};
        memcpy((char *)entries + *count * entry_size, &entry, entry_size);
    }
}

static nvmlReturn_t list_none(nvmlDevice_t device, unsigned *count) {
    nvmlReturn_t result = check_answering(device, count != NULL);
    if (result == NVML_SUCCESS) *count = 0;
    return result;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *entries) {
    return list_processes(device, count, entries, sizeof *entries);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v2(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_v2_t *entries) {
    return list_processes(device, count, entries, sizeof *entries);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_v1_t *entries) {
    return list_processes(device, count, entries, sizeof *entries);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *entries UNUSED) {
    return list_none(device, count);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v2(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_v2_t *entries UNUSED) {
    return list_none(device, count);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_v1_t *entries UNUSED) {
    return list_none(device, count);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *entries UNUSED) {
    return list_none(device, count);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v2(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_v2_t *entries UNUSED) {
    return list_none(device, count);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_v1_t *entries UNUSED) {
    return list_none(device, count);
}

/* The mock keeps no samples of a process's utilization, which is how a GPU that has been idle answers. */
static nvmlReturn_t find_no_samples(nvmlDevice_t device, const void *output) {
    nvmlReturn_t result = check_answering(device, output != NULL);
    return result == NVML_SUCCESS ? NVML_ERROR_NOT_FOUND : result;
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device, nvmlProcessUtilizationSample_t *samples UNUSED, unsigned *count,
                                             unsigned long long since UNUSED) {
    nvmlReturn_t result = find_no_samples(device, count);
    if (result == NVML_ERROR_NOT_FOUND) *count = 0;
    return result;
}

nvmlReturn_t nvmlDeviceGetProcessesUtilizationInfo(nvmlDevice_t device, nvmlProcessesUtilizationInfo_t *info) { return find_no_samples(device, info); }

/* Gives the first word of the process's command line, cut to the size. */
nvmlReturn_t nvmlSystemGetProcessName(unsigned pid, char *name, unsigned size) {
    nvmlReturn_t result = check_arguments(name != NULL && size > 0);
    if (result != NVML_SUCCESS) return result;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%u/cmdline", pid);
    FILE *file = fopen(path, "re");
    if (file == NULL) return NVML_ERROR_NOT_FOUND;
    size_t length = fread(name, 1, size - 1, file);
    name[length] = 0;
    fclose(file);
    return NVML_SUCCESS;
}
