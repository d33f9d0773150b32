/* What the driver can tell about a pointer. */
#include "../client/pointers.h"

#include "../client/pools.h"
#include "memory_types.h"

/* An attribute's value, which is the first so many bytes of the number. The size is 0 for an attribute that the mock's GPUs lack. */
struct value {
    uint64_t number;
    size_t size;
};

static struct value as_int(int number) { return (struct value){.number = (uint64_t)number, .size = sizeof(int)}; }
static struct value as_word(uint64_t number) { return (struct value){.number = number, .size = sizeof(uint64_t)}; }
static struct value as_pointer(const void *pointer) { return as_word((uintptr_t)pointer); }

static bool has_context(const struct pointer_facts *facts) {
    return facts->location != LOCATION_PAGEABLE && facts->pool == 0 && facts->kind != MEMORY_RESERVED;
}

static CUmemorytype memory_type(int location) {
    if (location == LOCATION_PAGEABLE) return 0;
    return location == LOCATION_HOST ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
}

static int protection_of(const struct pointer_facts *facts, const void *pointer) {
    if (facts->location == LOCATION_PAGEABLE) return PROTECTION_NONE;
    if (facts->kind != MEMORY_RESERVED) return PROTECTION_READ_WRITE;
    struct range range = acmock_locate(pointer);
    return (int)ASK(get_access, NULL, .buffer = range.buffer, .offset = range.offset, .gpu = acmock_current_or_first()).result.number;
}

/* For a pointer that has no memory, each value but the ordinal is zero. What cuda.h calls a boolean is an int (see NVIDIA/DALI#3873). */
static struct value value_of(CUpointer_attribute attribute, const struct pointer_facts *facts, const void *pointer) {
    bool has_memory = facts->location != LOCATION_PAGEABLE;
    bool is_on_gpu = facts->location >= 0;
    bool is_plain = is_on_gpu && facts->kind == MEMORY_ALLOCATED && facts->pool == 0;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return as_pointer(has_context(facts) ? acmock_context_of_memory(facts->start, acmock_gpu_of(facts->ordinal)) : NULL);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: return as_int((int)memory_type(facts->location));
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return as_pointer(has_memory ? pointer : NULL);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER: return as_pointer(has_memory && !is_on_gpu ? pointer : NULL);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS: return as_int(facts->syncs_memops);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID: return as_word((uint64_t)facts->id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return as_int(facts->location == LOCATION_MANAGED);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return as_int(facts->ordinal);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE: return as_int(is_plain);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return as_pointer(facts->start);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return as_word(facts->size);
    case CU_POINTER_ATTRIBUTE_MAPPED: return as_int(has_memory);
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES: return as_int(facts->properties & PROPERTY_SHAREABLE ? HANDLE_TYPE_DESCRIPTOR : 0);
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
        return as_int(is_plain || facts->kind == MEMORY_OF_NCCL || facts->properties & PROPERTY_RDMA);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS: return as_int(protection_of(facts, pointer));
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: return as_pointer(pool_of_handle(facts->pool));
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: return as_word(facts->mapping_size);
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: return as_pointer(facts->mapping_start);
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE: return as_int(0);
    default: return (struct value){.size = 0};
    }
}

static CUresult store(void *data, struct value value) {
    if (data == NULL || value.size == 0) return CUDA_ERROR_INVALID_VALUE;
    memcpy(data, &value.number, value.size);
    return CUDA_SUCCESS;
}

static bool is_about_the_range(CUpointer_attribute attribute) {
    return attribute == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR || attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE ||
           attribute == CU_POINTER_ATTRIBUTE_MAPPED;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr address) {
    CUresult result = check_started(true);
    if (result != CUDA_SUCCESS) return result;
    struct pointer_facts facts = acmock_describe_pointer(pointer_to(address));
    bool is_known = facts.location != LOCATION_PAGEABLE || (facts.start != NULL && is_about_the_range(attribute));
    if (!is_known || (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && facts.location >= 0)) return CUDA_ERROR_INVALID_VALUE;
    return store(data, value_of(attribute, &facts, pointer_to(address)));
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **data, CUdeviceptr address) {
    CUresult result = check_started(count > 0 && attributes != NULL && data != NULL);
    if (result != CUDA_SUCCESS) return result;
    struct pointer_facts facts = acmock_describe_pointer(pointer_to(address));
    for (unsigned i = 0; i < count && result == CUDA_SUCCESS; i++) result = store(data[i], value_of(attributes[i], &facts, pointer_to(address)));
    return result;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr address) {
    CUresult result = check_started(value != NULL && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS);
    if (result != CUDA_SUCCESS) return result;
    return acmock_set_syncs_memops(pointer_to(address), *(const char *)value != 0) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *start, size_t *size, CUdeviceptr address) {
    CUresult result = check_context();
    if (result != CUDA_SUCCESS) return result;
    struct pointer_facts facts = acmock_describe_pointer(pointer_to(address));
    if (facts.location == LOCATION_PAGEABLE) return CUDA_ERROR_NOT_FOUND;
    if (start != NULL) *start = (uintptr_t)facts.mapping_start;
    if (size != NULL) *size = facts.mapping_size;
    return CUDA_SUCCESS;
}
