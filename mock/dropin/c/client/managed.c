#include "managed.h"

#include <pthread.h>

#include "hub.h"
#include "memory.h"
#include "regions.h"
#include "streams.h"

#define PAGE_BYTES 4096
/* The bit of the host in a page's accessors. Each bit below it is an ordinal's. */
#define HOST_ACCESSOR 63

enum advice { SET_READ_MOSTLY = 1, UNSET_READ_MOSTLY, SET_PREFERRED, UNSET_PREFERRED, SET_ACCESSED_BY, UNSET_ACCESSED_BY };
enum attribute { READ_MOSTLY = 1, PREFERRED, ACCESSED_BY, PREFETCHED, PREFERRED_TYPE, PREFERRED_ID, PREFETCHED_TYPE, PREFETCHED_ID };
enum { ATTACH_GLOBAL = 1, ATTACH_HOST = 2, ATTACH_SINGLE = 4 };

/* All zeroes is a page that has had no hint. */
struct hints {
    bool is_read_mostly;
    struct place preferred, prefetched;
    uint64_t accessors;
};

struct pages {
    struct hints *first, *end;
};

/* It guards every page's hints. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock, unlock, unlock); }

/* Gives the pages that the range touches, if all of it is managed memory. */
static enum status find_pages(const void *pointer, size_t size, struct pages *pages) {
    struct region region = regions_find(pointer);
    bool is_managed = region.location == LOCATION_MANAGED && region.owner != NO_OWNER;
    if (!is_managed || size == 0 || size > (size_t)acmock_locate(pointer).size) return STATUS_INVALID;
    struct hints *all = regions_hints(region.start, (region.size / PAGE_BYTES + 1) * sizeof *all);
    if (all == NULL) return STATUS_NO_MEMORY;
    size_t offset = (size_t)((const char *)pointer - region.start);
    *pages = (struct pages){.first = all + offset / PAGE_BYTES, .end = all + (offset + size - 1) / PAGE_BYTES + 1};
    return STATUS_OK;
}

/* Returns false if there is no such place. Otherwise it leaves one spelling for each. */
static bool normalize(struct place *place) {
    if (place->type == PLACE_HOST_NUMA_CURRENT) *place = (struct place){.type = PLACE_HOST_NUMA};
    if (place->type == PLACE_HOST) place->id = 0;
    int location;
    return location_of_place(*place, &location);
}

enum status acmock_prefetch(const void *pointer, size_t size, struct place place, unsigned flags, void *stream, site where) {
    struct pages pages;
    enum status status = flags == 0 && normalize(&place) ? find_pages(pointer, size, &pages) : STATUS_INVALID;
    if (status != STATUS_OK) return status;
    lock();
    for (struct hints *page = pages.first; page < pages.end; page++) page->prefetched = place;
    unlock();
    return ASK(prefetch, where, .stream = stream_handle(stream), .target = acmock_locate(pointer)).status;
}

static uint64_t accessor_bit(struct place place) {
    if (place.type != PLACE_DEVICE) return 1ull << HOST_ACCESSOR;
    return place.id < HOST_ACCESSOR ? 1ull << place.id : 0;
}

static void advise_page(struct hints *page, enum advice advice, struct place place) {
    switch (advice) {
    case SET_READ_MOSTLY: page->is_read_mostly = true; break;
    case UNSET_READ_MOSTLY: page->is_read_mostly = false; break;
    case SET_PREFERRED: page->preferred = place; break;
    case UNSET_PREFERRED: page->preferred = (struct place){.type = PLACE_NONE}; break;
    case SET_ACCESSED_BY: page->accessors |= accessor_bit(place); break;
    case UNSET_ACCESSED_BY: page->accessors &= ~accessor_bit(place); break;
    }
}

enum status acmock_advise(const void *pointer, size_t size, int advice, struct place place) {
    bool needs_place = advice == SET_PREFERRED || advice == SET_ACCESSED_BY || advice == UNSET_ACCESSED_BY;
    if (advice < SET_READ_MOSTLY || advice > UNSET_ACCESSED_BY || (needs_place && !normalize(&place))) return STATUS_INVALID;
    struct pages pages;
    enum status status = find_pages(pointer, size, &pages);
    if (status != STATUS_OK) return status;
    lock();
    for (struct hints *page = pages.first; page < pages.end; page++) advise_page(page, advice, place);
    unlock();
    return STATUS_OK;
}

enum status acmock_attach(const void *start, size_t size, unsigned flags, void *stream, site where) {
    struct region region = regions_find(start);
    if (region.location != LOCATION_MANAGED || region.start != start || (size != 0 && size != region.size)) return STATUS_INVALID;
    if (flags != ATTACH_GLOBAL && flags != ATTACH_HOST && flags != ATTACH_SINGLE) return STATUS_INVALID;
    struct stream_info info;
    return acmock_stream_describe(stream, &info, where);
}

static struct place place_in_common(struct place a, struct place b) {
    return a.type == b.type && a.id == b.id ? a : (struct place){.type = PLACE_NONE};
}

/* Returns the hints that all the pages share. */
static struct hints hints_in_common(struct pages pages) {
    lock();
    struct hints common = *pages.first;
    for (const struct hints *page = pages.first; page < pages.end; page++) {
        common.is_read_mostly &= page->is_read_mostly;
        common.preferred = place_in_common(common.preferred, page->preferred);
        common.prefetched = place_in_common(common.prefetched, page->prefetched);
        common.accessors &= page->accessors;
    }
    unlock();
    return common;
}

static int ordinal_of_place(struct place place) {
    if (place.type == PLACE_NONE) return NO_ORDINAL;
    return place.type == PLACE_DEVICE ? place.id : ORDINAL_OF_HOST;
}

static void list_accessors(uint64_t accessors, int *ordinals, size_t room) {
    for (size_t i = 0; i < room; i++) {
        int lowest = __builtin_ffsll((long long)accessors) - 1;
        if (accessors == 0) ordinals[i] = NO_ORDINAL;
        else ordinals[i] = lowest == HOST_ACCESSOR ? ORDINAL_OF_HOST : lowest;
        accessors &= accessors - 1;
    }
}

static enum status give_attribute(const struct hints *hints, int attribute, int *value, size_t size) {
    bool is_its_size = attribute == ACCESSED_BY ? size > 0 && size % sizeof *value == 0 : size == sizeof *value;
    if (value == NULL || !is_its_size) return STATUS_INVALID;
    switch (attribute) {
    case READ_MOSTLY: *value = hints->is_read_mostly; break;
    case PREFERRED: *value = ordinal_of_place(hints->preferred); break;
    case ACCESSED_BY: list_accessors(hints->accessors, value, size / sizeof *value); break;
    case PREFETCHED: *value = ordinal_of_place(hints->prefetched); break;
    case PREFERRED_TYPE: *value = hints->preferred.type; break;
    case PREFERRED_ID: *value = hints->preferred.id; break;
    case PREFETCHED_TYPE: *value = hints->prefetched.type; break;
    case PREFETCHED_ID: *value = hints->prefetched.id; break;
    default: return STATUS_INVALID;
    }
    return STATUS_OK;
}

enum status acmock_range_attributes(void **values, const size_t *value_sizes, const int *attributes, size_t count, const void *pointer,
                                    size_t size) {
    if (values == NULL || value_sizes == NULL || attributes == NULL || count == 0) return STATUS_INVALID;
    struct pages pages;
    enum status status = find_pages(pointer, size, &pages);
    if (status != STATUS_OK) return status;
    struct hints common = hints_in_common(pages);
    for (size_t i = 0; i < count && status == STATUS_OK; i++) status = give_attribute(&common, attributes[i], values[i], value_sizes[i]);
    return status;
}
