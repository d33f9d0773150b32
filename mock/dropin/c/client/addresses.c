#include "addresses.h"

#include <unistd.h>

#include "gpus.h"
#include "hub.h"
#include "memory.h"
#include "placement.h"
#include "pointers.h"
#include "report.h"

enum status acmock_reserve_addresses(void **start, size_t size, size_t alignment, site where) {
    size_t page = (size_t)getpagesize();
    if (size == 0 || size % page != 0 || (alignment & (alignment - 1)) != 0) {
        acmock_refuse(where, "a reservation of %zu bytes aligned to %zu: the size must be whole pages, and the alignment a power of two", size,
                      alignment);
        return STATUS_INVALID;
    }
    if (size > INT64_MAX || alignment > INT64_MAX) return STATUS_NO_MEMORY;
    struct region region = {.size = size, .location = acmock_current_or_first(), .kind = MEMORY_RESERVED};
    struct reply reply = ASK(reserve_addresses, where, .gpu = region.location, .size = (int64_t)size);
    return place_buffer(region, reply, alignment > GRANULARITY ? alignment : GRANULARITY, start, where);
}

enum status acmock_free_addresses(void *start, size_t size, site where) {
    struct region region = regions_find(start);
    if (region.kind == MEMORY_RESERVED && region.size != size) {
        acmock_refuse(where, "a free of %zu bytes of addresses, where %zu were reserved", size, region.size);
        return STATUS_INVALID;
    }
    return acmock_release(start, MEMORY_RESERVED, where);
}

enum status acmock_create_physical(int64_t *physical, int gpu, size_t size, int properties, site where) {
    struct reply reply = ASK(new_physical, where, .gpu = gpu, .size = (int64_t)size, .properties = properties);
    if (reply.fd >= 0) close(reply.fd); /* only the hub maps it */
    *physical = reply.result.handle;
    return reply.status;
}

bool acmock_is_mapped(const void *pointer) { return acmock_describe_pointer(pointer).kind == MEMORY_RESERVED; }

enum status acmock_retain_physical(int64_t *physical, const void *pointer, site where) {
    if (acmock_describe_pointer(pointer).kind == MEMORY_OF_NCCL) {
        acmock_unsupported(where, "cuMemRetainAllocationHandle of ncclMemAlloc's memory", "map that memory with cuMemCreate and cuMemMap");
        return STATUS_UNSUPPORTED;
    }
    if (!acmock_is_mapped(pointer)) return STATUS_INVALID;
    struct range range = acmock_locate(pointer);
    struct reply reply = ASK(find_mapping, where, .buffer = range.buffer, .offset = range.offset, .retain = true);
    *physical = reply.result.handle;
    return reply.status;
}

bool acmock_locate_reserved(const void *pointer, size_t size, struct range *part, site where) {
    *part = acmock_locate(pointer);
    part->size = (int64_t)size;
    if (part->buffer == 0) acmock_refuse(where, "an address that is in no range from cuMemAddressReserve");
    return part->buffer != 0;
}
