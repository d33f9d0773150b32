/* Finding a GPU, and what it is. NVML sees all of the machine's GPUs, whichever CUDA may use. */
#include <stdio.h>

#include "devices.h"

#define UUID_PREFIX "GPU-"
/* The serial number of GPU 0. Like NVIDIA's, it has 13 digits. */
#define FIRST_SERIAL 1000000000000LL

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) { return give_number(device_of(0), count, (unsigned)acmock_gpu_count()); }

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device) {
    nvmlReturn_t result = check_arguments(device != NULL && index < (unsigned)acmock_gpu_count());
    if (result == NVML_SUCCESS) *device = device_of((int)index);
    return result;
}

/* Gives the handle of the GPU of which "describe" writes the text. */
static nvmlReturn_t find(const char *text, void (*describe)(int gpu, char *text, size_t size), nvmlDevice_t *device) {
    nvmlReturn_t result = check_arguments(text != NULL && device != NULL);
    if (result != NVML_SUCCESS) return result;
    for (int gpu = 0; gpu < acmock_gpu_count(); gpu++) {
        char own[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
        describe(gpu, own, sizeof own);
        if (strcmp(own, text) == 0) return nvmlDeviceGetHandleByIndex_v2((unsigned)gpu, device);
    }
    return NVML_ERROR_NOT_FOUND;
}

/* Gives the text that "describe" writes of the device. */
static nvmlReturn_t give_description(nvmlDevice_t device, char *output, unsigned size, void (*describe)(int gpu, char *text, size_t size)) {
    nvmlReturn_t result = check_device(device, true);
    if (result != NVML_SUCCESS) return result;
    char text[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
    describe(gpu_of(device), text, sizeof text);
    return give_text(device, output, size, text);
}

static void write_serial(int gpu, char *text, size_t size) { snprintf(text, size, "%lld", FIRST_SERIAL + gpu); }

static void write_bare_uuid(int gpu, char *text, size_t size) {
    acmock_uuid_text(gpu, text, size);
    const char *digits = text + strlen(UUID_PREFIX);
    memmove(text, digits, strlen(digits) + 1);
}

/* The prefix may be left out, as cuda.core does. */
nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device) {
    bool has_prefix = uuid != NULL && strncmp(uuid, UUID_PREFIX, strlen(UUID_PREFIX)) == 0;
    return find(uuid, has_prefix ? acmock_uuid_text : write_bare_uuid, device);
}

nvmlReturn_t nvmlDeviceGetHandleByUUIDV(const nvmlUUID_t *uuid, nvmlDevice_t *device) {
    nvmlReturn_t result = check_arguments(uuid != NULL && device != NULL);
    if (result != NVML_SUCCESS) return result;
    if (uuid->version != nvmlUUID_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    if (uuid->type == NVML_UUID_TYPE_ASCII) return nvmlDeviceGetHandleByUUID(uuid->value.str, device);
    if (uuid->type != NVML_UUID_TYPE_BINARY) return NVML_ERROR_INVALID_ARGUMENT;
    for (int gpu = 0; gpu < acmock_gpu_count(); gpu++) {
        char bytes[UUID_BYTES];
        acmock_uuid(gpu, bytes);
        if (memcmp(bytes, uuid->value.bytes, sizeof bytes) == 0) return nvmlDeviceGetHandleByIndex_v2((unsigned)gpu, device);
    }
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetHandleBySerial(const char *serial, nvmlDevice_t *device) { return find(serial, write_serial, device); }

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *text, nvmlDevice_t *device) {
    nvmlReturn_t result = check_arguments(text != NULL && device != NULL);
    if (result != NVML_SUCCESS) return result;
    int gpu;
    if (!acmock_parse_pci(text, &gpu)) return NVML_ERROR_INVALID_ARGUMENT;
    if (gpu < 0 || gpu >= acmock_gpu_count()) return NVML_ERROR_NOT_FOUND;
    *device = device_of(gpu);
    return NVML_SUCCESS;
}

/* The first versions differ only for a GPU that the user may not open. */
nvmlReturn_t nvmlDeviceGetCount(unsigned *count) { return nvmlDeviceGetCount_v2(count); }
nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t *device) { return nvmlDeviceGetHandleByIndex_v2(index, device); }
nvmlReturn_t nvmlDeviceGetHandleByPciBusId(const char *text, nvmlDevice_t *device) { return nvmlDeviceGetHandleByPciBusId_v2(text, device); }

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned size) { return give_description(device, name, size, acmock_name); }

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned size) { return give_description(device, uuid, size, acmock_uuid_text); }

nvmlReturn_t nvmlDeviceGetSerial(nvmlDevice_t device, char *serial, unsigned size) { return give_description(device, serial, size, write_serial); }

nvmlReturn_t nvmlDeviceGetVbiosVersion(nvmlDevice_t device, char *version, unsigned size) {
    unsigned last;
    nvmlReturn_t result = read_unsigned(device, SENSOR_FIRMWARE, &last);
    if (result != NVML_SUCCESS) return result;
    char text[sizeof "96.00.00.00.00"];
    snprintf(text, sizeof text, "96.00.00.00.%02X", last & 0xff);
    return give_text(device, version, size, text);
}

nvmlReturn_t nvmlDeviceGetBoardPartNumber(nvmlDevice_t device, char *number, unsigned size) { return give_text(device, number, size, "allcheck-mock"); }

nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned *index) { return give_number(device, index, (unsigned)gpu_of(device)); }

nvmlReturn_t nvmlDeviceGetMinorNumber(nvmlDevice_t device, unsigned *number) { return nvmlDeviceGetIndex(device, number); }

/* Both count from 1. */
nvmlReturn_t nvmlDeviceGetModuleId(nvmlDevice_t device, unsigned *id) { return give_number(device, id, (unsigned)gpu_of(device) + 1); }
nvmlReturn_t nvmlDeviceGetBoardId(nvmlDevice_t device, unsigned *id) { return nvmlDeviceGetModuleId(device, id); }

nvmlReturn_t nvmlDeviceGetMultiGpuBoard(nvmlDevice_t device, unsigned *is_on_one) { return give_number(device, is_on_one, false); }

nvmlReturn_t nvmlDeviceGetBrand(nvmlDevice_t device, nvmlBrandType_t *brand) { return give_number(device, (unsigned *)brand, NVML_BRAND_NVIDIA); }

nvmlReturn_t nvmlDeviceGetArchitecture(nvmlDevice_t device, nvmlDeviceArchitecture_t *architecture) {
    return give_number(device, architecture, NVML_DEVICE_ARCH_HOPPER);
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int *major, int *minor) {
    nvmlReturn_t result = check_device(device, major != NULL && minor != NULL);
    if (result != NVML_SUCCESS) return result;
    *major = COMPUTE_CAPABILITY_MAJOR;
    *minor = COMPUTE_CAPABILITY_MINOR;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNumGpuCores(nvmlDevice_t device, unsigned *cores) { return give_number(device, cores, MULTIPROCESSORS * CORES_PER_MULTIPROCESSOR); }

nvmlReturn_t nvmlDeviceGetMemoryBusWidth(nvmlDevice_t device, unsigned *bits) { return give_number(device, bits, MEMORY_BUS_BITS); }
