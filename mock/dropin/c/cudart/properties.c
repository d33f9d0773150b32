/* Versions, and the properties of a device, whose struct differs between the two releases of the runtime. */
#include "../include/allcheck/driver_attributes.h"
#include "errors.h"
#include "property_list.h"

/* The fields with which every release's struct cudaDeviceProp starts. */
struct identity {
    char name[256];
    char uuid[UUID_BYTES];
    char luid[8];
    unsigned luidDeviceNodeMask;
    size_t totalGlobalMem;
};

#define DECLARE(type, name, count, attribute) type name[count];
#define SKIP(...)

struct properties_12 {
    struct identity identity;
    PROPERTIES(DECLARE, DECLARE, SKIP)
    int reserved[63];
};

struct properties_13 {
    struct identity identity;
    PROPERTIES(DECLARE, SKIP, DECLARE)
    int reserved[56];
};

/* The layout is held against whichever release's header this is compiled with. */
#define CHECK(type, name, count, attribute) \
    _Static_assert(offsetof(in_header, name) == offsetof(struct cudaDeviceProp, name) && \
                   sizeof(type[count]) == sizeof(((struct cudaDeviceProp *)0)->name), #name);
#if CUDART_VERSION < 13000
typedef struct properties_12 in_header;
PROPERTIES(CHECK, CHECK, SKIP)
#else
typedef struct properties_13 in_header;
PROPERTIES(CHECK, SKIP, CHECK)
#endif
SAME_SIZE(in_header, struct cudaDeviceProp);
SAME_FIELD(struct identity, struct cudaDeviceProp, uuid);
SAME_FIELD(struct identity, struct cudaDeviceProp, totalGlobalMem);

/* Where a field is in one release's struct, and the attribute of its first element. */
struct field {
    size_t offset, element_size;
    int count, attribute;
};

#define IN_12(type, name, count, attribute) {offsetof(struct properties_12, name), sizeof(type), count, CU_DEVICE_ATTRIBUTE_##attribute},
#define IN_13(type, name, count, attribute) {offsetof(struct properties_13, name), sizeof(type), count, CU_DEVICE_ATTRIBUTE_##attribute},
/* Each ends with a field of no elements. */
static const struct field fields_12[] = {PROPERTIES(IN_12, IN_12, SKIP){0}};
static const struct field fields_13[] = {PROPERTIES(IN_13, SKIP, IN_13){0}};

static void fill_field(char *properties, const struct field *field, int gpu) {
    for (int i = 0; i < field->count; i++) {
        int value;
        acmock_attribute(gpu, field->attribute + i, &value);
        size_t wide = (size_t)value;
        const void *element = field->element_size == sizeof wide ? (const void *)&wide : &value;
        memcpy(properties + field->offset + (size_t)i * field->element_size, element, field->element_size);
    }
}

/* Fills so many bytes of the caller's struct. */
static cudaError_t get_properties(struct cudaDeviceProp *output, size_t size, const struct field *fields, int ordinal) {
    cudaError_t error = check_device(ordinal, output != NULL);
    if (error != cudaSuccess) return error;
    int gpu = acmock_gpu_of(ordinal);
    struct identity identity = {.totalGlobalMem = 0};
    acmock_name(gpu, identity.name, sizeof identity.name);
    acmock_uuid(gpu, identity.uuid);
    acmock_memory_info(gpu, NULL, &identity.totalGlobalMem);
    memset(output, 0, size);
    memcpy(output, &identity, sizeof identity);
    for (const struct field *field = fields; field->count > 0 && field->offset < size; field++) fill_field((char *)output, field, gpu);
    return cudaSuccess;
}

#ifdef CUDART_12
#define RUNTIME_RELEASE 12090
#else
#define RUNTIME_RELEASE 13000
#endif

/* CUDA 12's header renames it. In that library, the function of the old name fills only what CUDA 11 had. */
cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *output, int ordinal) {
    if (RUNTIME_RELEASE < 13000) return get_properties(output, offsetof(struct properties_12, hostRegisterSupported), fields_12, ordinal);
    return get_properties(output, sizeof(struct properties_13), fields_13, ordinal);
}

/* Both libraries have CUDA 12's name, so that a program built with either header can link with -lcudart. */
cudaError_t cudaGetDeviceProperties_v2(struct cudaDeviceProp *output, int ordinal) {
    return get_properties(output, sizeof(struct properties_12), fields_12, ordinal);
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int ordinal) {
    cudaError_t error = check_device(ordinal, value != NULL);
    if (error != cudaSuccess) return error;
    return runtime_error(acmock_attribute(acmock_gpu_of(ordinal), (int)attribute, value) ? cudaSuccess : cudaErrorInvalidValue);
}

cudaError_t cudaDeviceGetPCIBusId(char *text, int size, int ordinal) {
    cudaError_t error = check_device(ordinal, text != NULL && size > 0);
    if (error == cudaSuccess) acmock_pci_text(acmock_gpu_of(ordinal), text, (size_t)size);
    return error;
}

cudaError_t cudaDeviceGetByPCIBusId(int *ordinal, const char *text) {
    cudaError_t error = check_driver(ordinal != NULL && text != NULL);
    if (error != cudaSuccess) return error;
    int gpu;
    if (!acmock_parse_pci(text, &gpu)) return runtime_error(cudaErrorInvalidValue);
    int found = acmock_ordinal_of(gpu);
    if (found < 0) return runtime_error(cudaErrorInvalidDevice);
    *ordinal = found;
    return cudaSuccess;
}

/* The two versions need no GPU. */
cudaError_t cudaRuntimeGetVersion(int *version) {
    acmock_has_hub(); /* so that the query is noted */
    if (version == NULL) return runtime_error(cudaErrorInvalidValue);
    *version = RUNTIME_RELEASE;
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version) {
    acmock_has_hub(); /* so that the query is noted */
    if (version == NULL) return runtime_error(cudaErrorInvalidValue);
    *version = DRIVER_RELEASE;
    return cudaSuccess;
}
