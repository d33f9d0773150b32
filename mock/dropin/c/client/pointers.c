#include "pointers.h"

#include "gpus.h"
#include "hub.h"
#include "memory.h"
#include "places.h"
#include "regions.h"

/* Only the hub knows what is mapped into a reserved range. */
static void describe_mapping(struct pointer_facts *facts, int64_t offset) {
    struct result found = ASK(find_mapping, NULL, .buffer = facts->id, .offset = offset).result;
    if (found.handle == 0) {
        *facts = (struct pointer_facts){.location = LOCATION_PAGEABLE, .ordinal = NO_ORDINAL, .start = facts->start, .size = facts->size};
        return;
    }
    int ordinal = acmock_ordinal_of((int)found.memory.location);
    if (ordinal >= 0) facts->ordinal = ordinal;
    facts->mapping_start = facts->start + found.number;
    facts->mapping_size = (size_t)found.memory.size;
    facts->id = found.handle;
    facts->properties = (int)found.memory.properties;
}

struct pointer_facts acmock_describe_pointer(const void *pointer) {
    struct region region = regions_find(pointer);
    size_t offset = (uintptr_t)pointer - (uintptr_t)region.start;
    if (region.buffer == 0 || region.owner == NO_OWNER || offset >= region.size)
        return (struct pointer_facts){.location = LOCATION_PAGEABLE, .ordinal = NO_ORDINAL};

    struct pointer_facts facts = {
        .location = region.location,
        .ordinal = acmock_ordinal_of(region.location >= 0 ? region.location : region.owner),
        .start = region.start,
        .size = region.size,
        .mapping_start = region.start,
        .mapping_size = region.size,
        .id = region.buffer,
        .pool = region.pool,
        .kind = region.kind,
        .properties = region.properties,
        .host_flags = region.host_flags,
        .syncs_memops = region.syncs_memops,
    };
    if (region.kind == MEMORY_RESERVED) describe_mapping(&facts, (int64_t)offset);
    return facts;
}

bool acmock_set_syncs_memops(const void *pointer, bool value) {
    struct pointer_facts facts = acmock_describe_pointer(pointer);
    if (facts.location == LOCATION_PAGEABLE) return false;
    regions_set_syncs_memops(facts.start, value);
    return true;
}
