/* How hard a GPU works: its utilization, power and clocks. It is fully used while it has work that is not complete, and otherwise idle. */
#include <time.h>

#include "devices.h"

#define IDLE_MILLIWATTS 70000
#define BUSY_MILLIWATTS 350000
#define LEAST_LIMIT_MILLIWATTS 200000
#define LIMIT_MILLIWATTS 700000
#define VIDEO_CLOCK_MHZ 1545
#define SAMPLING_MICROSECONDS 200000

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization) {
    int64_t is_busy;
    nvmlReturn_t result = check_and_read(device, utilization != NULL, SENSOR_BUSY, &is_busy);
    if (result != NVML_SUCCESS) return result;
    unsigned percent = is_busy ? 100 : 0;
    *utilization = (nvmlUtilization_t){.gpu = percent, .memory = percent};
    return NVML_SUCCESS;
}

/* The engines for video are never used. */
nvmlReturn_t nvmlDeviceGetEncoderUtilization(nvmlDevice_t device, unsigned *percent, unsigned *period) {
    nvmlReturn_t result = check_answering(device, percent != NULL && period != NULL);
    if (result != NVML_SUCCESS) return result;
    *percent = 0;
    *period = SAMPLING_MICROSECONDS;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetDecoderUtilization(nvmlDevice_t device, unsigned *percent, unsigned *period) {
    return nvmlDeviceGetEncoderUtilization(device, percent, period);
}

nvmlReturn_t nvmlDeviceGetPerformanceState(nvmlDevice_t device, nvmlPstates_t *state) {
    return read_unsigned(device, SENSOR_PERFORMANCE_STATE, (unsigned *)state);
}

/* The older name of the same. */
nvmlReturn_t nvmlDeviceGetPowerState(nvmlDevice_t device, nvmlPstates_t *state) { return nvmlDeviceGetPerformanceState(device, state); }

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *milliwatts) {
    int64_t is_busy;
    nvmlReturn_t result = check_and_read(device, milliwatts != NULL, SENSOR_BUSY, &is_busy);
    if (result == NVML_SUCCESS) *milliwatts = is_busy ? BUSY_MILLIWATTS : IDLE_MILLIWATTS;
    return result;
}

/* It counts the idle power since the host started. */
nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *millijoules) {
    nvmlReturn_t result = check_answering(device, millijoules != NULL);
    if (result != NVML_SUCCESS) return result;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *millijoules = (unsigned long long)(((double)now.tv_sec + (double)now.tv_nsec / 1e9) * IDLE_MILLIWATTS);
    return NVML_SUCCESS;
}

/* The limit is at its default, and nothing else enforces a lower one. */
nvmlReturn_t nvmlDeviceGetPowerManagementLimit(nvmlDevice_t device, unsigned *milliwatts) { return give_number(device, milliwatts, LIMIT_MILLIWATTS); }
nvmlReturn_t nvmlDeviceGetPowerManagementDefaultLimit(nvmlDevice_t device, unsigned *milliwatts) { return give_number(device, milliwatts, LIMIT_MILLIWATTS); }
nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned *milliwatts) { return give_number(device, milliwatts, LIMIT_MILLIWATTS); }

nvmlReturn_t nvmlDeviceGetPowerManagementLimitConstraints(nvmlDevice_t device, unsigned *least, unsigned *most) {
    nvmlReturn_t result = check_device(device, least != NULL && most != NULL);
    if (result != NVML_SUCCESS) return result;
    *least = LEAST_LIMIT_MILLIWATTS;
    *most = LIMIT_MILLIWATTS;
    return NVML_SUCCESS;
}

/* Each clock runs at its highest, but for a slowdown by the hardware, which halves all but the memory's. */
nvmlReturn_t nvmlDeviceGetClock(nvmlDevice_t device, nvmlClockType_t type, nvmlClockId_t id, unsigned *megahertz) {
    static const unsigned highest[] = {
        [NVML_CLOCK_GRAPHICS] = CLOCK_MHZ, [NVML_CLOCK_SM] = CLOCK_MHZ, [NVML_CLOCK_MEM] = MEMORY_CLOCK_MHZ, [NVML_CLOCK_VIDEO] = VIDEO_CLOCK_MHZ,
    };
    bool are_valid = megahertz != NULL && (unsigned)type <= NVML_CLOCK_VIDEO && (unsigned)id <= NVML_CLOCK_ID_CUSTOMER_BOOST_MAX;
    int64_t reasons;
    nvmlReturn_t result = check_and_read(device, are_valid, SENSOR_THROTTLE, &reasons);
    if (result != NVML_SUCCESS) return result;
    bool is_halved = id == NVML_CLOCK_ID_CURRENT && type != NVML_CLOCK_MEM && (reasons & nvmlClocksThrottleReasonHwSlowdown) != 0;
    *megahertz = is_halved ? highest[type] / 2 : highest[type];
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *megahertz) {
    return nvmlDeviceGetClock(device, type, NVML_CLOCK_ID_CURRENT, megahertz);
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *megahertz) {
    return nvmlDeviceGetClock(device, type, NVML_CLOCK_ID_CUSTOMER_BOOST_MAX, megahertz);
}

nvmlReturn_t nvmlDeviceGetApplicationsClock(nvmlDevice_t device, nvmlClockType_t type, unsigned *megahertz) {
    return nvmlDeviceGetClock(device, type, NVML_CLOCK_ID_APP_CLOCK_TARGET, megahertz);
}

nvmlReturn_t nvmlDeviceGetDefaultApplicationsClock(nvmlDevice_t device, nvmlClockType_t type, unsigned *megahertz) {
    return nvmlDeviceGetClock(device, type, NVML_CLOCK_ID_APP_CLOCK_DEFAULT, megahertz);
}

/* A server's GPU has no fan of its own. */
nvmlReturn_t nvmlDeviceGetNumFans(nvmlDevice_t device, unsigned *count) { return give_number(device, count, 0); }

nvmlReturn_t nvmlDeviceGetFanSpeed(nvmlDevice_t device, unsigned *percent) {
    nvmlReturn_t result = check_device(device, percent != NULL);
    return result == NVML_SUCCESS ? NVML_ERROR_NOT_SUPPORTED : result;
}

nvmlReturn_t nvmlDeviceGetFanSpeed_v2(nvmlDevice_t device, unsigned fan UNUSED, unsigned *percent) { return nvmlDeviceGetFanSpeed(device, percent); }
