#include "stream_attributes.h"

#include <pthread.h>
#include <stdlib.h>

#include "streams.h"

enum { ACCESS_POLICY_WINDOW = 1, SYNC_POLICY = 3, PRIORITY = 8, SYNC_DOMAIN_MAP = 9, SYNC_DOMAIN = 10, ATTRIBUTE_LIMIT };
enum { SYNC_POLICY_AUTO = 1 };

union value {
    char bytes[ATTRIBUTE_BYTES];
    int number;
};

/* The attributes of one stream, other than its priority, which the hub has. */
struct attributes {
    int64_t stream;
    union value values[ATTRIBUTE_LIMIT];
    struct attributes *next;
};

/* The memory of the remote domain is synchronized as domain 1. */
static const struct attributes defaults = {.values = {[SYNC_POLICY].number = SYNC_POLICY_AUTO, [SYNC_DOMAIN_MAP].bytes = {0, 1}}};

/* The mutex guards the list, which has only the streams whose attributes have been set. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct attributes *changed;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock, unlock, unlock); }

/* Needs the mutex. Returns the link that points at the stream's entry, or else the list's last. */
static struct attributes **link_to(int64_t stream) {
    struct attributes **link = &changed;
    while (*link != NULL && (*link)->stream != stream) link = &(*link)->next;
    return link;
}

static bool is_of_streams(int attribute) {
    return attribute == ACCESS_POLICY_WINDOW || attribute == SYNC_POLICY || (attribute >= PRIORITY && attribute < ATTRIBUTE_LIMIT);
}

enum status acmock_stream_get_attribute(void *stream, int attribute, void *value, site where) {
    if (!is_of_streams(attribute)) return STATUS_INVALID;
    union value found = {.number = 0};
    enum status status = acmock_stream_priority(stream, &found.number, where);
    if (status != STATUS_OK) return status;
    if (attribute != PRIORITY) {
        int64_t handle = stream_handle(stream);
        lock();
        const struct attributes *entry = *link_to(handle);
        found = (entry != NULL ? entry : &defaults)->values[attribute];
        unlock();
    }
    memcpy(value, &found, sizeof found);
    return STATUS_OK;
}

enum status acmock_stream_set_attribute(void *stream, int attribute, const void *value, site where) {
    if (!is_of_streams(attribute)) return STATUS_INVALID;
    if (attribute == PRIORITY) return acmock_stream_set_priority(stream, *(const int *)value, where);
    struct stream_info info;
    enum status status = acmock_stream_describe(stream, &info, where);
    if (status != STATUS_OK) return status;
    int64_t handle = stream_handle(stream);
    lock();
    struct attributes **link = link_to(handle);
    if (*link == NULL) {
        *link = malloc(sizeof **link);
        if (*link == NULL) abort();
        **link = defaults;
        (*link)->stream = handle;
    }
    memcpy(&(*link)->values[attribute], value, ATTRIBUTE_BYTES);
    unlock();
    return STATUS_OK;
}

enum status acmock_stream_copy_attributes(void *to, void *from, site where) {
    enum status status = STATUS_OK;
    for (int attribute = 0; attribute < ATTRIBUTE_LIMIT && status == STATUS_OK; attribute++) {
        if (!is_of_streams(attribute)) continue;
        union value value;
        status = acmock_stream_get_attribute(from, attribute, &value, where);
        if (status == STATUS_OK) status = acmock_stream_set_attribute(to, attribute, &value, where);
    }
    return status;
}

enum status acmock_stream_destroy_with_attributes(void *stream, site where) {
    lock();
    struct attributes **link = link_to(acmock_stream(stream, -1));
    struct attributes *entry = *link;
    if (entry != NULL) *link = entry->next;
    unlock();
    free(entry);
    return acmock_stream_destroy(stream, where);
}
