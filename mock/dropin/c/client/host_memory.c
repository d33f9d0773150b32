#include "host_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include "../include/allcheck/runtime_errors.h"
#include "gpus.h"
#include "hub.h"
#include "memory.h"
#include "pointers.h"
#include "regions.h"
#include "registered.h"
#include "report.h"
#include "results.h"

/* cudaHostRegister's flags. Those of mapping are also cudaHostAlloc's. */
enum { REGISTER_MAPPED = 2, REGISTER_READ_ONLY = 8, ALL_REGISTER_FLAGS = 15 };

/* msync fails if any page is not mapped. With MS_ASYNC it does nothing else. */
static bool is_all_mapped(char *start, size_t size) {
    size_t into_page = (uintptr_t)start % (size_t)getpagesize();
    return msync(start - into_page, size + into_page, MS_ASYNC) == 0;
}

static int register_host(char *start, size_t size, unsigned flags, site where) {
    struct region known = regions_find(start);
    if (known.buffer != 0 && known.kind != MEMORY_REGISTERED) return cudaErrorInvalidValue;
    if (regions_overlap(start, size)) return cudaErrorHostMemoryAlreadyRegistered;

    bool is_read_only = flags & REGISTER_READ_ONLY;
    struct reply reply = ASK(register_host, where, .address = (intptr_t)start, .size = (int64_t)size, .read_only = is_read_only);
    if (reply.status != STATUS_OK) return acmock_gpu_result(reply.status);
    struct region region = {.start = start, .size = size, .buffer = reply.result.handle, .owner = acmock_current_or_first(), .host_flags = flags};
    if (!add_registered(region, where)) return cudaErrorMemoryAllocation;
    own_memory(start);
    return cudaSuccess;
}

int acmock_register_host(void *start, size_t size, unsigned flags, site where) {
    if (start == NULL || size == 0 || size > INT64_MAX || flags > ALL_REGISTER_FLAGS) return cudaErrorInvalidValue;
    if (!is_all_mapped(start, size)) {
        acmock_refuse(where, "a registration of %zu bytes, not all of which are the process's memory", size);
        return cudaErrorInvalidValue;
    }
    lock_registering();
    int result = register_host(start, size, flags, where);
    unlock_registering();
    return result;
}

int acmock_unregister_host(void *start, site where) {
    if (start == NULL) return cudaErrorInvalidValue;
    if (acmock_location(start) == LOCATION_PAGEABLE) {
        acmock_refuse(where, "an unregistration of host memory that is not registered");
        return cudaErrorHostMemoryNotRegistered;
    }
    return acmock_gpu_result(acmock_release(start, MEMORY_REGISTERED, where));
}

/* With unified addressing, all pinned memory is mapped. */
enum status acmock_host_flags(unsigned *flags, const void *pointer) {
    struct pointer_facts facts = acmock_describe_pointer(pointer);
    if (flags == NULL || facts.location != LOCATION_HOST) return STATUS_INVALID;
    *flags = facts.host_flags | REGISTER_MAPPED;
    return STATUS_OK;
}
