/* libnvidia-ml.so.1: NVML. Every reading comes from the hub, which is what plays an unhealthy GPU. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "mock.h"
#include "vendor.h"

struct memory { unsigned long long total, free, used; };
struct fabric { unsigned char clusterUuid[16]; int status; unsigned int cliqueId; unsigned char state; };
struct event { void *device; unsigned long long eventType, eventData; unsigned int gpuInstanceId, computeInstanceId; };
struct field { unsigned int fieldId, scopeId; long long timestamp, latencyUsec; int valueType, nvmlReturn; union { unsigned long long ullVal; } value; };

#ifdef VENDOR_HEADERS
#include <nvml.h>
#else
typedef int nvmlReturn_t, nvmlMemoryErrorType_t, nvmlEccCounterType_t, nvmlTemperatureSensors_t, nvmlTemperatureThresholds_t;
typedef int nvmlEnableState_t, nvmlNvLinkErrorCounter_t;
typedef void *nvmlDevice_t, *nvmlEventSet_t;
typedef struct memory nvmlMemory_t;
typedef struct fabric nvmlGpuFabricInfo_t;
typedef struct event nvmlEventData_t;
typedef struct field nvmlFieldValue_t;
#endif

SAME_SIZE(struct memory, nvmlMemory_t);
SAME_FIELD(struct memory, nvmlMemory_t, free);
SAME_FIELD(struct memory, nvmlMemory_t, used);
SAME_SIZE(struct fabric, nvmlGpuFabricInfo_t);
SAME_FIELD(struct fabric, nvmlGpuFabricInfo_t, status);
SAME_FIELD(struct fabric, nvmlGpuFabricInfo_t, state);
SAME_SIZE(struct event, nvmlEventData_t);
SAME_FIELD(struct event, nvmlEventData_t, eventType);
SAME_FIELD(struct event, nvmlEventData_t, eventData);
SAME_SIZE(struct field, nvmlFieldValue_t);
SAME_FIELD(struct field, nvmlFieldValue_t, scopeId);
SAME_FIELD(struct field, nvmlFieldValue_t, valueType);
SAME_FIELD(struct field, nvmlFieldValue_t, nvmlReturn);
SAME_FIELD(struct field, nvmlFieldValue_t, value);
SAME_SIZE(int, nvmlEnableState_t);
CONSTANT(NVML_SUCCESS, 0);
CONSTANT(NVML_ERROR_UNINITIALIZED, 1);
CONSTANT(NVML_ERROR_INVALID_ARGUMENT, 2);
CONSTANT(NVML_ERROR_NOT_SUPPORTED, 3);
CONSTANT(NVML_ERROR_NOT_FOUND, 6);
CONSTANT(NVML_ERROR_DRIVER_NOT_LOADED, 9);
CONSTANT(NVML_ERROR_TIMEOUT, 10);
CONSTANT(NVML_ERROR_GPU_IS_LOST, 15);
CONSTANT(NVML_ERROR_MEMORY, 20);
CONSTANT(NVML_MEMORY_ERROR_TYPE_UNCORRECTED, 1);
CONSTANT(NVML_TEMPERATURE_THRESHOLD_SLOWDOWN, 1);
CONSTANT(NVML_NVLINK_ERROR_DL_REPLAY, 0);
CONSTANT(NVML_NVLINK_ERROR_DL_RECOVERY, 1);
CONSTANT(NVML_NVLINK_ERROR_DL_CRC_FLIT, 2);
CONSTANT(NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY, 161);
CONSTANT(NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY, 162);
CONSTANT(NVML_FI_DEV_NVLINK_ERROR_DL_CRC, 163);
CONSTANT(NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS, 215);
CONSTANT(NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS, 221);
CONSTANT(NVML_VALUE_TYPE_UNSIGNED_LONG_LONG, 3);
CONSTANT(nvmlEventTypeXidCriticalError, 8);

/* A device is its GPU's element of this. */
static char devices[MAX_GPUS];
static int users;

static nvmlReturn_t check(nvmlDevice_t device, bool valid) {
    if (__atomic_load_n(&users, __ATOMIC_RELAXED) == 0) return NVML_ERROR_UNINITIALIZED;
    return valid && (uintptr_t)device - (uintptr_t)devices < (uintptr_t)acmock_gpu_count() ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

static int gpu_of(nvmlDevice_t device) { return (int)((char *)device - devices); }

/* The hub's answer is a value and an NVML result. */
static nvmlReturn_t sense(nvmlDevice_t device, enum sensor sensor, int64_t index, int64_t *value) {
    struct reply reply = ASK(OP_SENSOR, NULL, gpu_of(device), sensor, index);
    *value = reply.values[0];
    return reply.status == STATUS_OK ? (nvmlReturn_t)reply.values[1] : NVML_ERROR_DRIVER_NOT_LOADED;
}

/* Defines a function that stores one sensor's value through `answer`. */
#define READING(name, parameters, sensor, index, expression) \
    nvmlReturn_t name parameters { \
        int64_t value = 0; \
        nvmlReturn_t result = check(device, answer != NULL); \
        if (result == NVML_SUCCESS) result = sense(device, sensor, index, &value); \
        if (result == NVML_SUCCESS) *answer = (__typeof__(*answer))(expression); \
        return result; \
    }

/* Defines a function that needs no sensor. */
#define FACT(name, parameters, device, valid, action) \
    nvmlReturn_t name parameters { \
        nvmlReturn_t result = check(device, valid); \
        if (result == NVML_SUCCESS) action; \
        return result; \
    }
#define ANY ((nvmlDevice_t)devices)

nvmlReturn_t nvmlInit_v2(void) {
    if (!acmock_has_hub()) return NVML_ERROR_DRIVER_NOT_LOADED;
    __atomic_add_fetch(&users, 1, __ATOMIC_RELAXED);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlInitWithFlags(unsigned flags UNUSED) { return nvmlInit_v2(); }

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

FACT(nvmlShutdown, (void), ANY, true, __atomic_sub_fetch(&users, 1, __ATOMIC_RELAXED))
FACT(nvmlSystemGetDriverVersion, (char *version, unsigned size), ANY, version != NULL, snprintf(version, size, "allcheck-mock"))
FACT(nvmlDeviceGetCount_v2, (unsigned *count), ANY, count != NULL, *count = (unsigned)acmock_gpu_count())
FACT(nvmlDeviceGetHandleByIndex_v2, (unsigned index, nvmlDevice_t *device), ANY, device != NULL && index < (unsigned)acmock_gpu_count(),
     *device = (nvmlDevice_t)&devices[index])
FACT(nvmlDeviceGetName, (nvmlDevice_t device, char *name, unsigned size), device, name != NULL, acmock_name(gpu_of(device), name, size))
FACT(nvmlDeviceGetUUID, (nvmlDevice_t device, char *uuid, unsigned size), device, uuid != NULL, acmock_uuid_text(gpu_of(device), uuid, size))

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device) {
    nvmlReturn_t result = check(ANY, uuid != NULL && device != NULL);
    if (result != NVML_SUCCESS) return result;
    int gpu = acmock_gpu_with_uuid(uuid);
    return gpu < 0 ? NVML_ERROR_NOT_FOUND : nvmlDeviceGetHandleByIndex_v2((unsigned)gpu, device);
}

READING(nvmlDeviceGetTotalEccErrors, (nvmlDevice_t device, nvmlMemoryErrorType_t type, nvmlEccCounterType_t since UNUSED, unsigned long long *answer),
        SENSOR_ECC, 0, type == NVML_MEMORY_ERROR_TYPE_UNCORRECTED ? value : 0)
READING(nvmlDeviceGetCurrentClocksThrottleReasons, (nvmlDevice_t device, unsigned long long *answer), SENSOR_THROTTLE, 0, value)
READING(nvmlDeviceGetCurrentClocksEventReasons, (nvmlDevice_t device, unsigned long long *answer), SENSOR_THROTTLE, 0, value)
READING(nvmlDeviceGetTemperature, (nvmlDevice_t device, nvmlTemperatureSensors_t which UNUSED, unsigned *answer), SENSOR_TEMPERATURE, 0, value)
READING(nvmlDeviceGetTemperatureThreshold, (nvmlDevice_t device, nvmlTemperatureThresholds_t which, unsigned *answer),
        SENSOR_SLOWDOWN, 0, which == NVML_TEMPERATURE_THRESHOLD_SLOWDOWN ? value : value + 5)
READING(nvmlDeviceGetCurrPcieLinkWidth, (nvmlDevice_t device, unsigned *answer), SENSOR_LANES, 0, value)
READING(nvmlDeviceGetMaxPcieLinkWidth, (nvmlDevice_t device, unsigned *answer), SENSOR_MAX_LANES, 0, value)
READING(nvmlDeviceGetNvLinkState, (nvmlDevice_t device, unsigned link, nvmlEnableState_t *answer), SENSOR_LINK_ACTIVE, link, value)

/* The ways of asking for a link's errors. SENSOR_LINK_INTERFACE is the sum of those that a GPU has. */
enum link_interface { LINK_COUNTERS = 1, LINK_FIELDS = 2, LINK_NVLINK5_FIELDS = 4 };

static nvmlReturn_t sense_link(nvmlDevice_t device, enum link_interface asked, enum sensor sensor, unsigned link, int64_t *count) {
    int64_t offered;
    nvmlReturn_t result = sense(device, SENSOR_LINK_INTERFACE, link, &offered);
    if (result != NVML_SUCCESS) return result;
    return offered & asked ? sense(device, sensor, link, count) : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetNvLinkErrorCounter(nvmlDevice_t device, unsigned link, nvmlNvLinkErrorCounter_t counter, unsigned long long *answer) {
    enum sensor sensor = SENSOR_LINK_CRC;
    if (counter == NVML_NVLINK_ERROR_DL_REPLAY) sensor = SENSOR_LINK_REPLAYS;
    if (counter == NVML_NVLINK_ERROR_DL_RECOVERY) sensor = SENSOR_LINK_RECOVERIES;
    int64_t count = 0;
    nvmlReturn_t result = check(device, answer != NULL);
    if (result == NVML_SUCCESS) result = sense_link(device, LINK_COUNTERS, sensor, link, &count);
    /* All of a mock link's CRC errors are in its flits. */
    if (result == NVML_SUCCESS) *answer = counter > NVML_NVLINK_ERROR_DL_CRC_FLIT ? 0 : (unsigned long long)count;
    return result;
}

static nvmlReturn_t sense_field(nvmlDevice_t device, unsigned field, unsigned link, int64_t *count) {
    switch (field) {
    case NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY: return sense_link(device, LINK_FIELDS, SENSOR_LINK_REPLAYS, link, count);
    case NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY: return sense_link(device, LINK_FIELDS, SENSOR_LINK_RECOVERIES, link, count);
    case NVML_FI_DEV_NVLINK_ERROR_DL_CRC: return sense_link(device, LINK_FIELDS, SENSOR_LINK_CRC, link, count);
    case NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS: return sense_link(device, LINK_NVLINK5_FIELDS, SENSOR_LINK_RECOVERIES, link, count);
    case NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS: return sense_link(device, LINK_NVLINK5_FIELDS, SENSOR_LINK_SYMBOL_ERRORS, link, count);
    default: return NVML_ERROR_NOT_SUPPORTED;
    }
}

/* As in NVML, each field has a result of its own. */
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int length, nvmlFieldValue_t *fields) {
    nvmlReturn_t result = check(device, fields != NULL);
    for (int i = 0; result == NVML_SUCCESS && i < length; i++) {
        int64_t count = 0;
        fields[i].nvmlReturn = sense_field(device, fields[i].fieldId, fields[i].scopeId, &count);
        fields[i].valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
        fields[i].value.ullVal = (unsigned long long)count;
    }
    return result;
}

/* Reads two sensors that belong together. */
static nvmlReturn_t sense_pair(nvmlDevice_t device, bool valid, enum sensor first, enum sensor second, int64_t values[2]) {
    nvmlReturn_t result = check(device, valid);
    if (result == NVML_SUCCESS) result = sense(device, first, 0, &values[0]);
    return result == NVML_SUCCESS ? sense(device, second, 0, &values[1]) : result;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory) {
    int64_t bytes[2];
    nvmlReturn_t result = sense_pair(device, memory != NULL, SENSOR_MEMORY_TOTAL, SENSOR_MEMORY_FREE, bytes);
    if (result == NVML_SUCCESS) *memory = (nvmlMemory_t){.total = bytes[0], .free = bytes[1], .used = bytes[0] - bytes[1]};
    return result;
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned *correctable, unsigned *uncorrectable, unsigned *pending, unsigned *failed) {
    int64_t flags[2];
    nvmlReturn_t result = sense_pair(device, correctable && uncorrectable && pending && failed, SENSOR_REMAP_PENDING, SENSOR_REMAP_FAILED, flags);
    if (result == NVML_SUCCESS) *correctable = 0, *uncorrectable = *pending = (unsigned)flags[0], *failed = (unsigned)flags[1];
    return result;
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t device, nvmlGpuFabricInfo_t *info) {
    int64_t fields[2];
    nvmlReturn_t result = sense_pair(device, info != NULL, SENSOR_FABRIC_STATE, SENSOR_FABRIC_STATUS, fields);
    if (result == NVML_SUCCESS) *info = (nvmlGpuFabricInfo_t){.state = (unsigned char)fields[0], .status = (nvmlReturn_t)fields[1]};
    return result;
}

/* For each GPU, 0 if it is not registered, and otherwise 1 + the number of its Xids that have been seen. */
struct event_set { int64_t seen[MAX_GPUS]; };

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set) {
    nvmlReturn_t result = check(ANY, set != NULL);
    if (result == NVML_SUCCESS && (*set = calloc(1, sizeof(struct event_set))) == NULL) return NVML_ERROR_MEMORY;
    return result;
}

FACT(nvmlEventSetFree, (nvmlEventSet_t set), ANY, set != NULL, free(set))

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types, nvmlEventSet_t set) {
    int64_t xid, seen = 0;
    nvmlReturn_t result = check(device, set != NULL);
    if (result != NVML_SUCCESS || types != nvmlEventTypeXidCriticalError) return result != NVML_SUCCESS ? result : NVML_ERROR_NOT_SUPPORTED;
    while ((result = sense(device, SENSOR_XID, seen, &xid)) == NVML_SUCCESS && xid != 0) seen++;
    if (result == NVML_SUCCESS) ((struct event_set *)set)->seen[gpu_of(device)] = 1 + seen;
    return result;
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *event, unsigned milliseconds) {
    const unsigned step = 10;
    nvmlReturn_t result = check(ANY, set != NULL && event != NULL);
    for (uint64_t waited = 0; result == NVML_SUCCESS; waited += step) {
        int64_t *seen = ((struct event_set *)set)->seen, xid;
        for (int gpu = 0; gpu < acmock_gpu_count(); gpu++) {
            nvmlDevice_t device = (nvmlDevice_t)&devices[gpu];
            if (seen[gpu] == 0 || sense(device, SENSOR_XID, seen[gpu] - 1, &xid) != NVML_SUCCESS || xid == 0) continue;
            seen[gpu]++;
            *event = (nvmlEventData_t){.device = device, .eventType = nvmlEventTypeXidCriticalError, .eventData = (unsigned long long)xid};
            return NVML_SUCCESS;
        }
        if (waited >= milliseconds) return NVML_ERROR_TIMEOUT;
        nanosleep(&(struct timespec){.tv_nsec = step * 1000000L}, NULL);
    }
    return result;
}
