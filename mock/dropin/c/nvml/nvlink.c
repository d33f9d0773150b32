/* The states and the error counts of NVLinks. */
#include "devices.h"

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t *state) {
    nvmlReturn_t result = check_device(device, state != NULL);
    if (result != NVML_SUCCESS) return result;
    int64_t is_active;
    result = read_sensor(device, SENSOR_LINK_ACTIVE, link, &is_active);
    if (result == NVML_SUCCESS) *state = (nvmlEnableState_t)is_active;
    return result;
}

/* Reads a count of errors, if the GPU offers it through the interface: LINK_COUNTERS, LINK_FIELDS or LINK_FIELDS_V5. */
static nvmlReturn_t read_errors(nvmlDevice_t device, int interface, enum sensor sensor, unsigned link, int64_t *count) {
    int64_t offered;
    nvmlReturn_t result = read_sensor(device, SENSOR_LINK_INTERFACES, link, &offered);
    if (result != NVML_SUCCESS) return result;
    if ((offered & interface) == 0) return NVML_ERROR_NOT_SUPPORTED;
    return read_sensor(device, sensor, link, count);
}

static enum sensor sensor_of(nvmlNvLinkErrorCounter_t counter) {
    if (counter == NVML_NVLINK_ERROR_DL_REPLAY) return SENSOR_LINK_REPLAYS;
    if (counter == NVML_NVLINK_ERROR_DL_RECOVERY) return SENSOR_LINK_RECOVERIES;
    return SENSOR_LINK_CRC;
}

nvmlReturn_t nvmlDeviceGetNvLinkErrorCounter(nvmlDevice_t device, unsigned link, nvmlNvLinkErrorCounter_t counter, unsigned long long *output) {
    nvmlReturn_t result = check_device(device, output != NULL);
    if (result != NVML_SUCCESS) return result;
    int64_t count;
    result = read_errors(device, LINK_COUNTERS, sensor_of(counter), link, &count);
    if (result != NVML_SUCCESS) return result;
    /* All of a mock link's CRC errors are in its flits. */
    *output = counter > NVML_NVLINK_ERROR_DL_CRC_FLIT ? 0 : (unsigned long long)count;
    return NVML_SUCCESS;
}

static nvmlReturn_t read_field(nvmlDevice_t device, unsigned field, unsigned link, int64_t *count) {
    switch (field) {
    case NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY: return read_errors(device, LINK_FIELDS, SENSOR_LINK_REPLAYS, link, count);
    case NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY: return read_errors(device, LINK_FIELDS, SENSOR_LINK_RECOVERIES, link, count);
    case NVML_FI_DEV_NVLINK_ERROR_DL_CRC: return read_errors(device, LINK_FIELDS, SENSOR_LINK_CRC, link, count);
    case NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS: return read_errors(device, LINK_FIELDS_V5, SENSOR_LINK_RECOVERIES, link, count);
    case NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS: return read_errors(device, LINK_FIELDS_V5, SENSOR_LINK_SYMBOL_ERRORS, link, count);
    default: return NVML_ERROR_NOT_SUPPORTED;
    }
}

/* As in NVML, each field has a result of its own. */
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int length, nvmlFieldValue_t *fields) {
    nvmlReturn_t result = check_device(device, fields != NULL);
    if (result != NVML_SUCCESS) return result;
    for (int i = 0; i < length; i++) {
        int64_t count = 0;
        fields[i].nvmlReturn = read_field(device, fields[i].fieldId, fields[i].scopeId, &count);
        fields[i].valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
        fields[i].value.ullVal = (unsigned long long)count;
    }
    return NVML_SUCCESS;
}
