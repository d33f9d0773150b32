/* Event sets, whose only events are Xids. */
#include <stdlib.h>
#include <time.h>

#include "devices.h"

/* What an nvmlEventSet_t points at. */
struct event_set {
    struct {
        bool is_registered;
        /* Counts the GPU's Xids that came before it was registered, or have been given out since. */
        int64_t xids_seen;
    } gpus[MAX_GPUS];
};

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set) {
    nvmlReturn_t result = check_arguments(set != NULL);
    if (result != NVML_SUCCESS) return result;
    *set = calloc(1, sizeof(struct event_set));
    if (*set == NULL) return NVML_ERROR_MEMORY;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set) {
    nvmlReturn_t result = check_arguments(set != NULL);
    if (result == NVML_SUCCESS) free(set);
    return result;
}

static nvmlReturn_t count_xids(nvmlDevice_t device, int64_t *count) {
    for (*count = 0;; ++*count) {
        int64_t xid;
        nvmlReturn_t result = read_sensor(device, SENSOR_XID, *count, &xid);
        if (result != NVML_SUCCESS || xid == 0) return result;
    }
}

/* A mock GPU never raises the two of ECC. */
#define EVENT_TYPES (nvmlEventTypeSingleBitEccError | nvmlEventTypeDoubleBitEccError | nvmlEventTypeXidCriticalError)

nvmlReturn_t nvmlDeviceGetSupportedEventTypes(nvmlDevice_t device, unsigned long long *types) {
    nvmlReturn_t result = check_answering(device, types != NULL);
    if (result == NVML_SUCCESS) *types = EVENT_TYPES;
    return result;
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types, nvmlEventSet_t handle) {
    nvmlReturn_t result = check_device(device, handle != NULL);
    if (result != NVML_SUCCESS) return result;
    if ((types & ~EVENT_TYPES) != 0) return NVML_ERROR_NOT_SUPPORTED;
    if ((types & nvmlEventTypeXidCriticalError) == 0) return NVML_SUCCESS;
    int64_t earlier;
    result = count_xids(device, &earlier);
    if (result != NVML_SUCCESS) return result;
    struct event_set *set = (struct event_set *)handle;
    set->gpus[gpu_of(device)].is_registered = true;
    set->gpus[gpu_of(device)].xids_seen = earlier;
    return NVML_SUCCESS;
}

/* Returns whether a registered GPU has an Xid that the set has not seen, which it then writes to the event. */
static bool take_xid(struct event_set *set, nvmlEventData_t *event) {
    for (int gpu = 0; gpu < acmock_gpu_count(); gpu++) {
        if (!set->gpus[gpu].is_registered) continue;
        int64_t xid;
        nvmlReturn_t result = read_sensor(device_of(gpu), SENSOR_XID, set->gpus[gpu].xids_seen, &xid);
        if (result != NVML_SUCCESS || xid == 0) continue;
        set->gpus[gpu].xids_seen++;
        *event = (nvmlEventData_t){.device = device_of(gpu), .eventType = nvmlEventTypeXidCriticalError, .eventData = (unsigned long long)xid};
        return true;
    }
    return false;
}

/* The hub cannot announce an Xid, so a wait asks it this often. */
#define POLL_MILLISECONDS 10

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *event, unsigned milliseconds) {
    nvmlReturn_t result = check_arguments(set != NULL && event != NULL);
    if (result != NVML_SUCCESS) return result;
    for (uint64_t waited = 0;; waited += POLL_MILLISECONDS) {
        if (take_xid((struct event_set *)set, event)) return NVML_SUCCESS;
        if (waited >= milliseconds) return NVML_ERROR_TIMEOUT;
        nanosleep(&(struct timespec){.tv_nsec = POLL_MILLISECONDS * 1000000L}, NULL);
    }
}
