/* What the fakes know of an address: NCCL's own memory from the rig's regions, and the program's from the mock. */
#include "rig.h"

static struct buffer buffer_of_program(const void *address) {
    struct pointer_facts facts = program.describe_pointer(address);
    if (facts.location == LOCATION_PAGEABLE) return (struct buffer){0};
    struct buffer buffer = {.start = facts.mapping_start, .size = facts.mapping_size, .ordinal = facts.ordinal};
    if (facts.location == LOCATION_HOST) buffer.kind = BUFFER_PINNED;
    if (facts.location == LOCATION_MANAGED) buffer.kind = BUFFER_MANAGED;
    /* The fake driver has no handle for what the program has mapped itself, so that too counts as cudaMalloc's. */
    buffer.has_legacy_handle = buffer.kind == BUFFER_ON_DEVICE;
    return buffer;
}

struct buffer find_buffer(const void *address) {
    struct region region = find_region(address);
    if (region.start == NULL) return buffer_of_program(address);
    return (struct buffer){
        .start = region.start,
        .size = region.size,
        .kind = BUFFER_ON_DEVICE,
        .ordinal = current_ordinal(),
        .has_legacy_handle = region.allocation == NULL,
    };
}
