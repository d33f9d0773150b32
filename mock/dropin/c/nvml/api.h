/* libnvidia-ml.so.1: NVML. Every reading comes from the hub, which is what plays an unhealthy GPU.
 * This header has NVML's own declarations, and the client's. */
#ifndef ALLCHECK_NVML_API_H
#define ALLCHECK_NVML_API_H

#include "../client/client.h"
#include "../vendor.h"

/* NVML's structs, under its names for their fields. */

struct memory {
    unsigned long long total, free, used;
};

struct fabric {
    unsigned char clusterUuid[16];
    int status;
    unsigned int cliqueId;
    unsigned char state;
};

struct event {
    void *device;
    unsigned long long eventType, eventData;
    unsigned int gpuInstanceId, computeInstanceId;
};

struct field {
    unsigned int fieldId, scopeId;
    long long timestamp, latencyUsec;
    int valueType, nvmlReturn;
    union {
        unsigned long long ullVal;
    } value;
};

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

#endif
