/* NVLinks, each of which leads to a switch, and NVML's fields, most of which are of those. */
#include <sys/time.h>

#include "topology.h"

#define MEGABYTES_PER_SECOND 26562
/* The switches have a PCI domain that no GPU has, and each GPU's link N leads to the switch on bus N + 1. */
#define SWITCH_DOMAIN 0xff
#define SWITCH_DEVICE_AND_VENDOR 0x22a310de

/* Returns NVML_SUCCESS if the GPU answers and has the link, and the caller's other arguments are valid. */
static nvmlReturn_t check_link(nvmlDevice_t device, unsigned link, bool arguments_are_valid) {
    nvmlEnableState_t state;
    return nvmlDeviceGetNvLinkState(device, link, arguments_are_valid ? &state : NULL);
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t *state) {
    nvmlReturn_t result = check_device(device, state != NULL);
    if (result != NVML_SUCCESS) return result;
    int64_t is_active;
    result = read_sensor(device, SENSOR_LINK_ACTIVE, link, &is_active);
    if (result == NVML_SUCCESS) *state = (nvmlEnableState_t)is_active;
    return result;
}

nvmlReturn_t nvmlDeviceGetNvLinkVersion(nvmlDevice_t device, unsigned link, unsigned *version) {
    nvmlReturn_t result = check_link(device, link, version != NULL);
    if (result == NVML_SUCCESS) *version = NVML_NVLINK_VERSION_4_0;
    return result;
}

nvmlReturn_t nvmlDeviceGetNvLinkCapability(nvmlDevice_t device, unsigned link, nvmlNvLinkCapability_t capability, unsigned *has_it) {
    nvmlReturn_t result = check_link(device, link, has_it != NULL && (unsigned)capability <= NVML_NVLINK_CAP_VALID);
    if (result != NVML_SUCCESS) return result;
    *has_it = capability == NVML_NVLINK_CAP_VALID || capability == NVML_NVLINK_CAP_P2P_SUPPORTED || capability == NVML_NVLINK_CAP_P2P_ATOMICS;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned link, nvmlIntNvLinkDeviceType_t *type) {
    nvmlReturn_t result = check_link(device, link, type != NULL);
    if (result == NVML_SUCCESS) *type = NVML_NVLINK_DEVICE_TYPE_SWITCH;
    return result;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, unsigned link, nvmlPciInfo_t *pci) {
    nvmlReturn_t result = check_link(device, link, pci != NULL);
    if (result == NVML_SUCCESS) *pci = pci_info((struct pci_address){.domain = SWITCH_DOMAIN, .bus = link + 1}, SWITCH_DEVICE_AND_VENDOR, 0);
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

static nvmlReturn_t read_counter_field(nvmlDevice_t device, unsigned field, unsigned link, int64_t *count) {
    switch (field) {
    case NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY: return read_errors(device, LINK_FIELDS, SENSOR_LINK_REPLAYS, link, count);
    case NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY: return read_errors(device, LINK_FIELDS, SENSOR_LINK_RECOVERIES, link, count);
    case NVML_FI_DEV_NVLINK_ERROR_DL_CRC: return read_errors(device, LINK_FIELDS, SENSOR_LINK_CRC, link, count);
    case NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS: return read_errors(device, LINK_FIELDS_V5, SENSOR_LINK_RECOVERIES, link, count);
    case NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS: return read_errors(device, LINK_FIELDS_V5, SENSOR_LINK_SYMBOL_ERRORS, link, count);
    default: return NVML_ERROR_NOT_SUPPORTED;
    }
}

static nvmlReturn_t count_links(nvmlDevice_t device, unsigned *count) {
    *count = 0;
    while (check_link(device, *count, true) == NVML_SUCCESS) ++*count;
    return check_answering(device, true);
}

static nvmlReturn_t read_speed(nvmlDevice_t device, unsigned link, unsigned *speed) {
    *speed = MEGABYTES_PER_SECOND;
    return check_link(device, link, true);
}

/* Fills in a field's type and value, and returns its result. */
static nvmlReturn_t read_field(nvmlDevice_t device, nvmlFieldValue_t *field) {
    unsigned link = field->scopeId;
    unsigned *number = &field->value.uiVal;
    field->value.ullVal = 0;
    field->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
    switch (field->fieldId) {
    case NVML_FI_DEV_NVLINK_LINK_COUNT:
    case NVML_FI_DEV_NVSWITCH_CONNECTED_LINK_COUNT: return count_links(device, number);
    case NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON: return read_speed(device, 0, number);
    case NVML_FI_DEV_NVLINK_GET_SPEED: return read_speed(device, link, number);
    case NVML_FI_DEV_NVLINK_GET_STATE: return nvmlDeviceGetNvLinkState(device, link, (nvmlEnableState_t *)number);
    case NVML_FI_DEV_NVLINK_GET_VERSION: return nvmlDeviceGetNvLinkVersion(device, link, number);
    case NVML_FI_DEV_POWER_AVERAGE:
    case NVML_FI_DEV_POWER_INSTANT: return nvmlDeviceGetPowerUsage(device, number);
    default:
        field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
        return read_counter_field(device, field->fieldId, link, (int64_t *)&field->value.ulVal);
    }
}

/* As in NVML, each field has a result of its own. Asking is how a program learns which fields a GPU has, so an unknown one is no finding. */
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int length, nvmlFieldValue_t *fields) {
    nvmlReturn_t result = check_device(device, fields != NULL);
    if (result != NVML_SUCCESS) return result;
    struct timeval now;
    gettimeofday(&now, NULL);
    for (int i = 0; i < length; i++) {
        fields[i].timestamp = now.tv_sec * 1000000LL + now.tv_usec;
        fields[i].latencyUsec = 0;
        fields[i].nvmlReturn = read_field(device, &fields[i]);
    }
    return NVML_SUCCESS;
}
