/* A GPU's memory, clocks, temperature, PCIe link and fabric. */
#include "devices.h"

/* The temperature at which a GPU shuts down lies this far above that at which it slows down, and the highest to run at this far below. */
#define DEGREES_FROM_SLOWDOWN 5

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory) {
    int64_t total, available;
    nvmlReturn_t result = check_and_read(device, memory != NULL, SENSOR_MEMORY_TOTAL, &total);
    if (result != NVML_SUCCESS) return result;
    result = read_sensor(device, SENSOR_MEMORY_FREE, 0, &available);
    if (result == NVML_SUCCESS) *memory = (nvmlMemory_t){.total = total, .free = available, .used = total - available};
    return result;
}

/* The driver reserves none of it. */
nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory) {
    nvmlMemory_t plain;
    nvmlReturn_t result = nvmlDeviceGetMemoryInfo(device, memory != NULL ? &plain : NULL);
    if (result != NVML_SUCCESS) return result;
    if (memory->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    *memory = (nvmlMemory_v2_t){.version = nvmlMemory_v2, .total = plain.total, .free = plain.free, .used = plain.used};
    return NVML_SUCCESS;
}

/* The window onto a GPU's memory is as large as that, and no other device has mapped any. */
nvmlReturn_t nvmlDeviceGetBAR1MemoryInfo(nvmlDevice_t device, nvmlBAR1Memory_t *memory) {
    int64_t total;
    nvmlReturn_t result = check_and_read(device, memory != NULL, SENSOR_MEMORY_TOTAL, &total);
    if (result == NVML_SUCCESS) *memory = (nvmlBAR1Memory_t){.bar1Total = total, .bar1Free = total};
    return result;
}

/* A mock GPU has no errors that were corrected. */
nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type, nvmlEccCounterType_t since UNUSED,
                                         unsigned long long *count) {
    int64_t uncorrected;
    nvmlReturn_t result = check_and_read(device, count != NULL, SENSOR_ECC, &uncorrected);
    if (result == NVML_SUCCESS) *count = type == NVML_MEMORY_ERROR_TYPE_UNCORRECTED ? (unsigned long long)uncorrected : 0;
    return result;
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned *correctable, unsigned *uncorrectable, unsigned *pending, unsigned *failed) {
    bool has_outputs = correctable != NULL && uncorrectable != NULL && pending != NULL && failed != NULL;
    int64_t is_pending, has_failed;
    nvmlReturn_t result = check_and_read(device, has_outputs, SENSOR_REMAP_PENDING, &is_pending);
    if (result != NVML_SUCCESS) return result;
    result = read_sensor(device, SENSOR_REMAP_FAILED, 0, &has_failed);
    if (result != NVML_SUCCESS) return result;
    *correctable = 0;
    *uncorrectable = (unsigned)is_pending;
    *pending = (unsigned)is_pending;
    *failed = (unsigned)has_failed;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device, unsigned long long *reasons) {
    int64_t mask;
    nvmlReturn_t result = check_and_read(device, reasons != NULL, SENSOR_THROTTLE, &mask);
    if (result == NVML_SUCCESS) *reasons = (unsigned long long)mask;
    return result;
}

/* The older name of the same. */
nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long *reasons) {
    return nvmlDeviceGetCurrentClocksEventReasons(device, reasons);
}

/* An H100 has each of NVML's nine reasons. */
#define ALL_CLOCK_REASONS 0x1ff

nvmlReturn_t nvmlDeviceGetSupportedClocksEventReasons(nvmlDevice_t device, unsigned long long *reasons) {
    nvmlReturn_t result = check_device(device, reasons != NULL);
    if (result == NVML_SUCCESS) *reasons = ALL_CLOCK_REASONS;
    return result;
}

nvmlReturn_t nvmlDeviceGetSupportedClocksThrottleReasons(nvmlDevice_t device, unsigned long long *reasons) {
    return nvmlDeviceGetSupportedClocksEventReasons(device, reasons);
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t which UNUSED, unsigned *degrees) {
    return read_unsigned(device, SENSOR_TEMPERATURE, degrees);
}

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t *temperature) {
    int64_t degrees;
    nvmlReturn_t result = check_and_read(device, temperature != NULL, SENSOR_TEMPERATURE, &degrees);
    if (result != NVML_SUCCESS) return result;
    if (temperature->version != nvmlTemperature_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    temperature->temperature = (int)degrees;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperatureThreshold(nvmlDevice_t device, nvmlTemperatureThresholds_t which, unsigned *degrees) {
    int64_t slowdown;
    nvmlReturn_t result = check_and_read(device, degrees != NULL, SENSOR_SLOWDOWN, &slowdown);
    if (result != NVML_SUCCESS) return result;
    switch (which) {
    case NVML_TEMPERATURE_THRESHOLD_SLOWDOWN: *degrees = (unsigned)slowdown; break;
    case NVML_TEMPERATURE_THRESHOLD_GPU_MAX: *degrees = (unsigned)slowdown - DEGREES_FROM_SLOWDOWN; break;
    case NVML_TEMPERATURE_THRESHOLD_SHUTDOWN:
    case NVML_TEMPERATURE_THRESHOLD_MEM_MAX: *degrees = (unsigned)slowdown + DEGREES_FROM_SLOWDOWN; break;
    default: return NVML_ERROR_NOT_SUPPORTED;
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t device, unsigned *lanes) { return read_unsigned(device, SENSOR_LANES, lanes); }

nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(nvmlDevice_t device, unsigned *lanes) { return read_unsigned(device, SENSOR_MAX_LANES, lanes); }

nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t device, nvmlGpuFabricInfo_t *info) {
    int64_t state, status;
    nvmlReturn_t result = check_and_read(device, info != NULL, SENSOR_FABRIC_STATE, &state);
    if (result != NVML_SUCCESS) return result;
    result = read_sensor(device, SENSOR_FABRIC_STATUS, 0, &status);
    if (result == NVML_SUCCESS) *info = (nvmlGpuFabricInfo_t){.state = (unsigned char)state, .status = (nvmlReturn_t)status};
    return result;
}

/* NVML 13's struct, which NVML 12's header lacks. */
struct fabric_v3 {
    nvmlGpuFabricInfo_v2_t v2;
    unsigned char health_summary;
};

#define FABRIC_V3 ((unsigned)sizeof(struct fabric_v3) | 3u << 24)

/* Zeros say that the GPU is in no cluster of several hosts, and gives no account of the fabric's health. */
nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t *info) {
    nvmlGpuFabricInfo_t plain;
    nvmlReturn_t result = nvmlDeviceGetGpuFabricInfo(device, info != NULL ? &plain : NULL);
    if (result != NVML_SUCCESS) return result;
    unsigned version = info->version;
    if (version != nvmlGpuFabricInfo_v2 && version != FABRIC_V3) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    struct fabric_v3 all = {.v2 = {.version = version, .status = plain.status, .state = plain.state}};
    memcpy(info, &all, version == FABRIC_V3 ? sizeof all : sizeof all.v2);
    return NVML_SUCCESS;
}
