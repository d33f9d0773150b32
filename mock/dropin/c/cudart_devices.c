/* libcudart: errors, versions and devices. */
#include <stdio.h>
#include <string.h>

#include "cudart_private.h"
#include "gpu_results.h"

#define CHECK_RESULT(name, value, cuda, hip, runtime) _Static_assert(runtime == (value), #runtime);
GPU_RESULTS(CHECK_RESULT)

static __thread cudaError_t last_error;

cudaError_t runtime_error(int error) {
    if (error != cudaSuccess && error != cudaErrorNotReady) last_error = (cudaError_t)error;
    return (cudaError_t)error;
}

cudaError_t cudaPeekAtLastError(void) { return last_error; }

cudaError_t cudaGetLastError(void) {
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorString(cudaError_t error) { return acmock_gpu_error_text((int)error); }

const char *cudaGetErrorName(cudaError_t error) {
#define NAME_RESULT(name, value, cuda, hip, runtime) case value: return #runtime;
    switch ((int)error) { GPU_RESULTS(NAME_RESULT) }
    return "unrecognized error code";
}

#ifdef CUDART_12
#define RELEASE 12090
#else
#define RELEASE 13000
#endif

DEFINE(cudaRuntimeGetVersion, (int *version), version, DONE(*version = RELEASE))
DEFINE(cudaDriverGetVersion, (int *version), version, DONE(*version = DRIVER_RELEASE))
DEFINE(cudaGetDevice, (int *ordinal), ordinal, DONE(*ordinal = acmock_ordinal_of(GPU)))
DEFINE(cudaDeviceSynchronize, (void), true, ASK(OP_SYNC_DEVICE, CALLER, GPU, acmock_blocking()).status)
DEFINE(cudaDeviceReset, (void), true, acmock_reset(GPU, CALLER))
/* The flags say only how the host waits. With no profiler attached, CUDA's own two calls do nothing either. */
DEFINE(cudaSetDeviceFlags, (unsigned flags UNUSED), true, STATUS_OK)
DEFINE(cudaProfilerStart, (void), true, STATUS_OK)
DEFINE(cudaProfilerStop, (void), true, STATUS_OK)

cudaError_t cudaGetDeviceCount(int *count) {
    if (count == NULL) return runtime_error(cudaErrorInvalidValue);
    *count = acmock_has_hub() ? acmock_visible_count() : 0;
    return runtime_error(*count > 0 ? cudaSuccess : cudaErrorNoDevice);
}

static cudaError_t check(int ordinal, bool valid) {
    if (!acmock_has_hub() || acmock_visible_count() == 0) return runtime_error(cudaErrorNoDevice);
    return runtime_error(acmock_gpu_of(ordinal) < 0 ? cudaErrorInvalidDevice : valid ? cudaSuccess : cudaErrorInvalidValue);
}

/* Defines a function that acts if its ordinal is that of a GPU and its other arguments are valid. */
#define ON_DEVICE(name, parameters, valid, action) \
    cudaError_t name parameters { \
        cudaError_t error = check(ordinal, valid); \
        if (error == cudaSuccess) action; \
        return error; \
    }

/* Each GPU is alone on its bus. */
#define PCI_DOMAIN(gpu) ((gpu) / 255)
#define PCI_BUS(gpu) ((gpu) % 255 + 1)

/* PROPERTY(field, its offsets in CUDA 12 and 13, the same as an attribute, value). Any other field is 0. */
#define PROPERTIES(PROPERTY) \
    PROPERTY(warpSize, 308, 308, cudaDevAttrWarpSize, 32) \
    PROPERTY(maxThreadsPerBlock, 320, 320, cudaDevAttrMaxThreadsPerBlock, 1024) \
    PROPERTY(major, 360, 360, cudaDevAttrComputeCapabilityMajor, 9) \
    PROPERTY(minor, 364, 364, cudaDevAttrComputeCapabilityMinor, 0) \
    PROPERTY(multiProcessorCount, 388, 384, cudaDevAttrMultiProcessorCount, 1) \
    PROPERTY(integrated, 396, 388, cudaDevAttrIntegrated, 0) \
    PROPERTY(canMapHostMemory, 400, 392, cudaDevAttrCanMapHostMemory, 1) \
    PROPERTY(ECCEnabled, 580, 564, cudaDevAttrEccEnabled, 1) \
    PROPERTY(pciBusID, 584, 568, cudaDevAttrPciBusId, PCI_BUS(gpu)) \
    PROPERTY(pciDeviceID, 588, 572, cudaDevAttrPciDeviceId, 0) \
    PROPERTY(pciDomainID, 592, 576, cudaDevAttrPciDomainId, PCI_DOMAIN(gpu)) \
    PROPERTY(unifiedAddressing, 604, 588, cudaDevAttrUnifiedAddressing, 1) \
    PROPERTY(managedMemory, 652, 636, cudaDevAttrManagedMemory, 1) \
    PROPERTY(memoryPoolsSupported, 744, 720, cudaDevAttrMemoryPoolsSupported, 0)

/* The sizes of cudaDeviceProp. CUDA 12's unrenamed function fills only what CUDA 11 had. */
enum layout { LAYOUT_11 = 728, LAYOUT_12 = 1032, LAYOUT_13 = 1008 };

#define IN_HEADER(in_12, in_13) (CUDART_VERSION < 13000 ? (in_12) : (in_13))
#define CHECK_OFFSET(field, in_12, in_13, ...) _Static_assert(offsetof(struct cudaDeviceProp, field) == IN_HEADER(in_12, in_13), #field);
PROPERTIES(CHECK_OFFSET)
CHECK_OFFSET(uuid, 256, 256)
CHECK_OFFSET(totalGlobalMem, 288, 288)
_Static_assert(sizeof(struct cudaDeviceProp) == IN_HEADER(LAYOUT_12, LAYOUT_13), "cudaDeviceProp");

static void describe(struct cudaDeviceProp *output, enum layout layout, int gpu) {
    union { struct cudaDeviceProp start; int words[LAYOUT_12 / sizeof(int)]; } properties = {.words = {0}};
    acmock_name(gpu, properties.start.name, sizeof properties.start.name);
    acmock_uuid(gpu, properties.start.uuid.bytes);
    properties.start.totalGlobalMem = (size_t)ASK(OP_SENSOR, NULL, gpu, SENSOR_MEMORY_TOTAL).values[0];
#define SET(field, in_12, in_13, attribute, value) properties.words[(layout == LAYOUT_13 ? (in_13) : (in_12)) / sizeof(int)] = (value);
    PROPERTIES(SET)
    memcpy(output, &properties, layout);
}

static cudaError_t read_attribute(int *output, enum cudaDeviceAttr attribute, int gpu, site where) {
#define READ(field, in_12, in_13, name, value) if (attribute == name) return *output = (value), cudaSuccess;
    PROPERTIES(READ)
    char what[64];
    snprintf(what, sizeof what, "cudaDeviceGetAttribute of attribute %d", (int)attribute);
    acmock_unsupported(where, what, NULL);
    return runtime_error(cudaErrorNotSupported);
}

ON_DEVICE(cudaSetDevice, (int ordinal), true, acmock_set_current(acmock_gpu_of(ordinal)))
ON_DEVICE(cudaDeviceGetAttribute, (int *value, enum cudaDeviceAttr attribute, int ordinal), value,
          error = read_attribute(value, attribute, acmock_gpu_of(ordinal), CALLER))
ON_DEVICE(cudaDeviceGetPCIBusId, (char *text, int size, int ordinal), text && size > 0,
          snprintf(text, (size_t)size, "%04X:%02X:00.0", PCI_DOMAIN(acmock_gpu_of(ordinal)), PCI_BUS(acmock_gpu_of(ordinal))))
ON_DEVICE(cudaDeviceCanAccessPeer, (int *can, int ordinal, int peer), can && acmock_gpu_of(peer) >= 0, *can = ordinal != peer)
ON_DEVICE(cudaDeviceEnablePeerAccess, (int ordinal, unsigned flags), flags == 0 && acmock_gpu_of(ordinal) != GPU, (void)0)

/* Both libraries have CUDA 12's name, so that a program built with either header can link with -lcudart. */
ON_DEVICE(cudaGetDeviceProperties_v2, (struct cudaDeviceProp *properties, int ordinal), properties, describe(properties, LAYOUT_12, acmock_gpu_of(ordinal)))
ON_DEVICE(cudaGetDeviceProperties, (struct cudaDeviceProp *properties, int ordinal), properties,
          describe(properties, RELEASE < 13000 ? LAYOUT_11 : LAYOUT_13, acmock_gpu_of(ordinal)))
