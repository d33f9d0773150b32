#include "pools.h"

#include "hub.h"
#include "memory.h"
#include "placement.h"
#include "streams.h"

/* CUDA's attributes past those of enum pool_attribute. They tell how the pool was created. */
enum { CREATED_TYPE = POOL_USED_HIGH + 1, CREATED_HANDLE_TYPES, CREATED_PLACE_ID, CREATED_PLACE_TYPE, CREATED_MAX_SIZE, CREATED_TO_DECOMPRESS };

enum status acmock_alloc_async(void **pointer, size_t size, void *pool, void *stream, site where) {
    if (pointer == NULL) return STATUS_INVALID;
    *pointer = NULL;
    if (size == 0) return STATUS_OK;
    if (size > INT64_MAX) return STATUS_NO_MEMORY;
    struct reply reply = ASK(alloc_async, where, .stream = stream_handle(stream), .pool = handle_of_pool(pool), .size = (int64_t)size);
    struct memory_info memory = reply.result.memory;
    struct region region = {
        .size = size,
        .location = memory.properties & PROPERTY_MANAGED ? LOCATION_MANAGED : (int)memory.location,
        .pool = reply.result.number,
        .properties = (int)memory.properties,
    };
    return place_buffer(region, reply, 0, pointer, where);
}

/* Returns false if no pool can have that type of memory in that place. Managed memory need prefer no place. */
static bool find_pool_place(const struct place *place, int type, struct pool_place *found) {
    if (place == NULL || (type != ALLOCATION_PINNED && type != ALLOCATION_MANAGED)) return false;
    int location;
    bool exists = location_of_place(*place, &location);
    found->location = location;
    found->properties = (type == ALLOCATION_MANAGED ? PROPERTY_MANAGED : 0) | (place->type == PLACE_HOST_NUMA ? PROPERTY_NUMA : 0);
    return exists || (type == ALLOCATION_MANAGED && place->type == PLACE_NONE);
}

enum status acmock_pool_create(void **pool, const struct pool_properties *properties, site where) {
    struct pool_place place;
    if (pool == NULL || properties == NULL || !find_pool_place(&properties->place, properties->type, &place)) return STATUS_INVALID;
    bool is_shareable = properties->handle_types != HANDLE_TYPE_NONE;
    bool is_managed = properties->type == ALLOCATION_MANAGED;
    if (is_shareable && (is_managed || properties->place.type == PLACE_HOST)) return STATUS_INVALID;
    if (is_managed && properties->max_size != 0) return STATUS_INVALID;
    if (is_shareable && properties->handle_types != HANDLE_TYPE_DESCRIPTOR) return STATUS_UNSUPPORTED;

    int64_t max_size = properties->max_size > INT64_MAX ? INT64_MAX : (int64_t)properties->max_size;
    int64_t bits = place.properties | (is_shareable ? PROPERTY_SHAREABLE : 0);
    struct reply reply = ASK(new_pool, where, .location = place.location, .properties = bits, .max_size = max_size);
    *pool = pool_of_handle(reply.result.handle);
    return reply.status;
}

enum status acmock_pool_destroy(void *pool, site where) { return ASK(destroy_pool, where, .pool = handle_of_pool(pool)).status; }

enum status acmock_pool_find(void **pool, const struct place *place, int type, enum which_pool which) {
    struct pool_place found;
    if (pool == NULL || !find_pool_place(place, type, &found)) return STATUS_INVALID;
    struct reply reply = ASK(find_pool, NULL, .place = found, .is_default = which == DEFAULT_POOL);
    *pool = pool_of_handle(reply.result.handle);
    return reply.status;
}

enum status acmock_pool_set_current(void *pool, const struct place *place, int type, site where) {
    struct pool_place found;
    if (!find_pool_place(place, type, &found)) return STATUS_INVALID;
    return ASK(set_current_pool, where, .place = found, .pool = handle_of_pool(pool)).status;
}

/* The value of any other attribute is an int. */
static bool is_a_size(int attribute) {
    return (attribute >= POOL_RELEASE_THRESHOLD && attribute <= POOL_USED_HIGH) || attribute == CREATED_MAX_SIZE;
}

static int64_t value_of(int attribute, struct result result) {
    switch (attribute) {
    case CREATED_TYPE: return result.memory.properties & PROPERTY_MANAGED ? ALLOCATION_MANAGED : ALLOCATION_PINNED;
    case CREATED_HANDLE_TYPES: return result.memory.properties & PROPERTY_SHAREABLE ? HANDLE_TYPE_DESCRIPTOR : HANDLE_TYPE_NONE;
    case CREATED_PLACE_ID: return place_of_memory(result.memory).id;
    case CREATED_PLACE_TYPE: return place_of_memory(result.memory).type;
    case CREATED_TO_DECOMPRESS: return 0;
    default: return result.number;
    }
}

enum status acmock_pool_attribute(void *pool, int attribute, void *value, site where) {
    if (value == NULL || attribute < POOL_REUSE_AFTER_EVENTS || attribute > CREATED_TO_DECOMPRESS) return STATUS_INVALID;
    struct reply reply =
        ASK(get_pool_attribute, where, .pool = handle_of_pool(pool), .attribute = attribute <= POOL_USED_HIGH ? attribute : POOL_MAX_SIZE);
    if (reply.status != STATUS_OK) return reply.status;
    if (is_a_size(attribute)) *(int64_t *)value = value_of(attribute, reply.result);
    else *(int *)value = (int)value_of(attribute, reply.result);
    return STATUS_OK;
}

enum status acmock_pool_set_attribute(void *pool, int attribute, const void *value, site where) {
    if (value == NULL || attribute < POOL_REUSE_AFTER_EVENTS || attribute > POOL_USED_HIGH) return STATUS_INVALID;
    int64_t given = is_a_size(attribute) ? *(const int64_t *)value : *(const int *)value != 0;
    return ASK(set_pool_attribute, where, .pool = handle_of_pool(pool), .attribute = attribute, .value = given).status;
}

enum status acmock_pool_trim(void *pool, size_t keep, site where) {
    return ASK(trim_pool, where, .pool = handle_of_pool(pool), .keep = (int64_t)keep).status;
}

enum status acmock_pool_access(void *pool, const struct place *place, int *protection, site where) {
    int location;
    if (protection == NULL || place == NULL || !location_of_place(*place, &location)) return STATUS_INVALID;
    struct reply reply = ASK(get_pool_access, where, .pool = handle_of_pool(pool), .location = location);
    *protection = (int)reply.result.number;
    return reply.status;
}

enum status acmock_pool_set_access(void *pool, const struct access_grant *grants, size_t count, site where) {
    enum status status = grants != NULL || count == 0 ? STATUS_OK : STATUS_INVALID;
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        int location;
        if (!location_of_place(grants[i].place, &location) || !is_protection(grants[i].protection)) return STATUS_INVALID;
        status = ASK(set_pool_access, where, .pool = handle_of_pool(pool), .location = location, .protection = grants[i].protection).status;
    }
    return status;
}
