/* Versions, and the properties of a device. Nothing else differs between the two releases of the runtime. */
#include <stdio.h>

#include "errors.h"

/* The sizes of struct cudaDeviceProp, by release. */
enum properties_size { SIZE_IN_CUDA_11 = 728, SIZE_IN_CUDA_12 = 1032, SIZE_IN_CUDA_13 = 1008 };

#ifdef CUDART_12
#define RUNTIME_RELEASE 12090
/* CUDA 12's header renames cudaGetDeviceProperties. The function of the old name fills only what CUDA 11 had. */
#define SIZE_UNDER_OLD_NAME SIZE_IN_CUDA_11
#else
#define RUNTIME_RELEASE 13000
#define SIZE_UNDER_OLD_NAME SIZE_IN_CUDA_13
#endif

cudaError_t cudaRuntimeGetVersion(int *version) {
    cudaError_t error = check_arguments(version != NULL);
    if (error == cudaSuccess) *version = RUNTIME_RELEASE;
    return error;
}

cudaError_t cudaDriverGetVersion(int *version) {
    cudaError_t error = check_arguments(version != NULL);
    if (error == cudaSuccess) *version = DRIVER_RELEASE;
    return error;
}

/* Each GPU is alone on its bus. */
#define BUSES_PER_DOMAIN 255
static int pci_domain(int gpu) { return gpu / BUSES_PER_DOMAIN; }
static int pci_bus(int gpu) { return gpu % BUSES_PER_DOMAIN + 1; }

/* Stands for a value that value_of works out. */
#define BY_GPU (-1)

/* PROPERTY(field, its offset up to CUDA 12, its offset in CUDA 13, the same as an attribute, value). Any other field is 0. */
#define PROPERTIES(PROPERTY) \
    PROPERTY(warpSize, 308, 308, cudaDevAttrWarpSize, 32) \
    PROPERTY(maxThreadsPerBlock, 320, 320, cudaDevAttrMaxThreadsPerBlock, 1024) \
    PROPERTY(major, 360, 360, cudaDevAttrComputeCapabilityMajor, COMPUTE_CAPABILITY_MAJOR) \
    PROPERTY(minor, 364, 364, cudaDevAttrComputeCapabilityMinor, COMPUTE_CAPABILITY_MINOR) \
    PROPERTY(multiProcessorCount, 388, 384, cudaDevAttrMultiProcessorCount, 1) \
    PROPERTY(integrated, 396, 388, cudaDevAttrIntegrated, 0) \
    PROPERTY(canMapHostMemory, 400, 392, cudaDevAttrCanMapHostMemory, 1) \
    PROPERTY(ECCEnabled, 580, 564, cudaDevAttrEccEnabled, 1) \
    PROPERTY(pciBusID, 584, 568, cudaDevAttrPciBusId, BY_GPU) \
    PROPERTY(pciDeviceID, 588, 572, cudaDevAttrPciDeviceId, 0) \
    PROPERTY(pciDomainID, 592, 576, cudaDevAttrPciDomainId, BY_GPU) \
    PROPERTY(unifiedAddressing, 604, 588, cudaDevAttrUnifiedAddressing, 1) \
    PROPERTY(managedMemory, 652, 636, cudaDevAttrManagedMemory, 1) \
    PROPERTY(memoryPoolsSupported, 744, 720, cudaDevAttrMemoryPoolsSupported, 0)

/* The offsets are held against whichever release's header this is compiled with. */
#define IN_HEADER(in_12, in_13) (CUDART_VERSION < 13000 ? (in_12) : (in_13))
#define CHECK_OFFSET(field, in_12, in_13, ...) _Static_assert(offsetof(struct cudaDeviceProp, field) == IN_HEADER(in_12, in_13), #field);
PROPERTIES(CHECK_OFFSET)
CHECK_OFFSET(uuid, 256, 256)
CHECK_OFFSET(totalGlobalMem, 288, 288)
_Static_assert(sizeof(struct cudaDeviceProp) == IN_HEADER(SIZE_IN_CUDA_12, SIZE_IN_CUDA_13), "cudaDeviceProp");

#define DESCRIBE(field, in_12, in_13, attribute, value) {in_12, in_13, attribute, value},
static const struct property {
    size_t offset_in_12, offset_in_13;
    enum cudaDeviceAttr attribute;
    int value;
} properties[] = {PROPERTIES(DESCRIBE)};

#define PROPERTY_COUNT (sizeof properties / sizeof *properties)

static int value_of(const struct property *property, int gpu) {
    if (property->attribute == cudaDevAttrPciBusId) return pci_bus(gpu);
    if (property->attribute == cudaDevAttrPciDomainId) return pci_domain(gpu);
    return property->value;
}

/* Fills the caller's struct, whose size tells which release's it is. */
static cudaError_t get_properties(struct cudaDeviceProp *output, enum properties_size size, int ordinal) {
    cudaError_t error = check_device(ordinal, output != NULL);
    if (error != cudaSuccess) return error;
    int gpu = acmock_gpu_of(ordinal);
    union {
        /* Its first fields lie at the same offsets in every release. */
        struct cudaDeviceProp common;
        int words[SIZE_IN_CUDA_12 / sizeof(int)];
    } all = {.words = {0}};
    acmock_name(gpu, all.common.name, sizeof all.common.name);
    acmock_uuid(gpu, all.common.uuid.bytes);
    acmock_memory_info(gpu, NULL, &all.common.totalGlobalMem);
    for (size_t i = 0; i < PROPERTY_COUNT; i++) {
        size_t offset = size == SIZE_IN_CUDA_13 ? properties[i].offset_in_13 : properties[i].offset_in_12;
        all.words[offset / sizeof(int)] = value_of(&properties[i], gpu);
    }
    memcpy(output, &all, size);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *output, int ordinal) { return get_properties(output, SIZE_UNDER_OLD_NAME, ordinal); }

/* Both libraries have CUDA 12's name, so that a program built with either header can link with -lcudart. */
cudaError_t cudaGetDeviceProperties_v2(struct cudaDeviceProp *output, int ordinal) { return get_properties(output, SIZE_IN_CUDA_12, ordinal); }

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int ordinal) {
    cudaError_t error = check_device(ordinal, value != NULL);
    if (error != cudaSuccess) return error;
    for (size_t i = 0; i < PROPERTY_COUNT; i++) {
        if (properties[i].attribute == attribute) {
            *value = value_of(&properties[i], acmock_gpu_of(ordinal));
            return cudaSuccess;
        }
    }
    char feature[64];
    snprintf(feature, sizeof feature, "cudaDeviceGetAttribute of attribute %d", (int)attribute);
    acmock_unsupported(CALLER, feature, NULL);
    return runtime_error(cudaErrorNotSupported);
}

cudaError_t cudaDeviceGetPCIBusId(char *text, int size, int ordinal) {
    cudaError_t error = check_device(ordinal, text != NULL && size > 0);
    if (error != cudaSuccess) return error;
    int gpu = acmock_gpu_of(ordinal);
    snprintf(text, (size_t)size, "%04X:%02X:00.0", pci_domain(gpu), pci_bus(gpu));
    return cudaSuccess;
}
