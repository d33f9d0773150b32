/* A GPU's memory, clocks, temperature, PCIe link and fabric. Each function writes its outputs only on success. */
#include "devices.h"

/* Any threshold but the slowdown's lies this far above that. */
#define DEGREES_ABOVE_SLOWDOWN 5

static nvmlReturn_t check_and_read(nvmlDevice_t device, bool arguments_are_valid, enum sensor sensor, int64_t *value) {
    nvmlReturn_t result = check_device(device, arguments_are_valid);
    if (result != NVML_SUCCESS) return result;
    return read_sensor(device, sensor, 0, value);
}

static nvmlReturn_t read_unsigned(nvmlDevice_t device, enum sensor sensor, unsigned *output) {
    int64_t value;
    nvmlReturn_t result = check_and_read(device, output != NULL, sensor, &value);
    if (result == NVML_SUCCESS) *output = (unsigned)value;
    return result;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory) {
    int64_t total, available;
    nvmlReturn_t result = check_and_read(device, memory != NULL, SENSOR_MEMORY_TOTAL, &total);
    if (result != NVML_SUCCESS) return result;
    result = read_sensor(device, SENSOR_MEMORY_FREE, 0, &available);
    if (result == NVML_SUCCESS) *memory = (nvmlMemory_t){.total = total, .free = available, .used = total - available};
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

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t which UNUSED, unsigned *degrees) {
    return read_unsigned(device, SENSOR_TEMPERATURE, degrees);
}

nvmlReturn_t nvmlDeviceGetTemperatureThreshold(nvmlDevice_t device, nvmlTemperatureThresholds_t which, unsigned *degrees) {
    nvmlReturn_t result = read_unsigned(device, SENSOR_SLOWDOWN, degrees);
    if (result == NVML_SUCCESS && which != NVML_TEMPERATURE_THRESHOLD_SLOWDOWN) *degrees += DEGREES_ABOVE_SLOWDOWN;
    return result;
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
