#define _GNU_SOURCE
#include "placement.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "gpus.h"
#include "hub.h"

/* Reserves addresses that fault when touched: anywhere if start is NULL, and otherwise over what is there. Returns NULL on failure. */
static char *reserve(char *start, size_t size) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (start != NULL ? MAP_FIXED : 0);
    char *reserved = mmap(start, size + GUARD_BYTES, PROT_NONE, flags, -1, 0);
    return reserved != MAP_FAILED ? reserved : NULL;
}

/* The alignment is 0, or else a power of two that is a multiple of the page size, as the size then is. */
static char *reserve_aligned(size_t size, size_t alignment) {
    char *room = reserve(NULL, size + alignment);
    if (room == NULL || alignment == 0) return room;
    size_t before = -(uintptr_t)room % alignment;
    size_t page = (size_t)getpagesize();
    size_t kept = size + (GUARD_BYTES + page - 1) / page * page;
    if (before > 0) munmap(room, before);
    munmap(room + before + kept, alignment - before);
    return room + before;
}

/* Maps the hub's bytes: anywhere if start is NULL, and otherwise over what is there. Returns NULL on failure, or if fd is -1. */
static char *map_shared(int fd, char *start, size_t size) {
    if (fd < 0) return NULL;
    char *mapping = mmap(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | (start != NULL ? MAP_FIXED : 0), fd, 0);
    return mapping != MAP_FAILED ? mapping : NULL;
}

/* Gives a new region its addresses, and enters it in the table. On failure it leaves nothing mapped, and returns false
 * with *refusal set to the errno, or to 0 if the hub has passed no descriptor. */
static bool place(struct region *region, const struct reply *reply, size_t alignment, int *refusal) {
    *refusal = ENOMEM;
    region->start = reserve_aligned(region->size, alignment);
    if (region->start == NULL) return false;
    bool needs_mapping = is_host_accessible(region->location);
    region->mapping = map_shared(reply->fd, needs_mapping ? region->start : NULL, region->size);
    bool is_usable = region->mapping != NULL || !needs_mapping;
    if (is_usable && regions_add(*region)) return true;

    if (!is_usable && reply->fd < 0) *refusal = reply->lost_fd ? EMFILE : 0;
    if (region->mapping != NULL && region->mapping != region->start) munmap(region->mapping, region->size);
    munmap(region->start, region->size + GUARD_BYTES);
    return false;
}

enum status place_buffer(struct region region, struct reply reply, size_t alignment, void **pointer, site where) {
    if (reply.status == STATUS_NO_HUB && acmock_has_hub()) return STATUS_NO_MEMORY; /* it is the hub that has none */
    if (reply.status != STATUS_OK) return reply.status;

    region.buffer = reply.result.handle;
    region.owner = acmock_current_or_first();
    int refusal;
    bool placed = place(&region, &reply, alignment, &refusal);
    if (reply.fd >= 0) close(reply.fd);
    if (!placed) {
        ASK(report_shortage, where, .code = refusal);
        ASK(free, where, .buffer = region.buffer, .kind = region.kind);
        return STATUS_NO_MEMORY;
    }
    *pointer = region.start;
    return STATUS_OK;
}

/* Takes the hub's bytes out of this process. The region's own addresses stay reserved. */
static void drop_mapping(const struct region *region) {
    if (is_host_accessible(region->location)) reserve(region->start, region->size);
    else if (region->mapping != NULL) munmap(region->mapping, region->size);
}

void retire_buffer(struct region region) {
    if (region.kind != MEMORY_REGISTERED) drop_mapping(&region);
    regions_retire(region.start);
}
