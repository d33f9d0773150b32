#include "ownership.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <sys/queue.h>

struct record {
    void *resource;
    releaser release;
    struct context *owner;
    LIST_ENTRY(record) links;
};

/* The mutex guards the records. Each is in the list, newest first, and in the search tree. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, record) records;
static void *tree;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

static void forget_in_child(void) {
    LIST_INIT(&records);
    tree = NULL;
    unlock();
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock, unlock, forget_in_child); }

static int order_of(uintptr_t first, uintptr_t second) { return (first > second) - (first < second); }

static int compare(const void *a, const void *b) {
    const struct record *first = a;
    const struct record *second = b;
    int order = order_of((uintptr_t)first->resource, (uintptr_t)second->resource);
    return order != 0 ? order : order_of((uintptr_t)first->release, (uintptr_t)second->release);
}

void acmock_own(void *resource, releaser release) {
    struct context *owner = acmock_context();
    if (owner == NULL) return;
    struct record *record = malloc(sizeof *record);
    if (record == NULL) abort();
    *record = (struct record){.resource = resource, .release = release, .owner = owner};
    lock();
    LIST_INSERT_HEAD(&records, record, links);
    if (tsearch(record, &tree, compare) == NULL) abort();
    unlock();
}

/* Needs the mutex. Returns NULL if the resource has no record. */
static struct record *find(void *resource, releaser release) {
    struct record **node = tfind(&(struct record){.resource = resource, .release = release}, &tree, compare);
    return node != NULL ? *node : NULL;
}

/* Needs the mutex. The caller frees the record. */
static void take_out(struct record *record) {
    LIST_REMOVE(record, links);
    tdelete(record, &tree, compare);
}

void acmock_disown(void *resource, releaser release) {
    lock();
    struct record *record = find(resource, release);
    if (record != NULL) take_out(record);
    unlock();
    free(record);
}

struct context *recorded_owner(void *resource, releaser release) {
    lock();
    struct record *record = find(resource, release);
    struct context *owner = record != NULL ? record->owner : NULL;
    unlock();
    return owner;
}

struct context *acmock_owner(void *resource, releaser release, int gpu) {
    struct context *owner = recorded_owner(resource, release);
    return owner != NULL && !owner->is_primary ? owner : acmock_primary_context(gpu);
}

/* Takes out the owner's newest record, for the caller to free. Returns NULL if there is none. */
static struct record *take_record(const struct context *owner) {
    lock();
    struct record *record = LIST_FIRST(&records);
    while (record != NULL && record->owner != owner) record = LIST_NEXT(record, links);
    if (record != NULL) take_out(record);
    unlock();
    return record;
}

void acmock_release_owned(const struct context *context, site where) {
    for (struct record *record = take_record(context); record != NULL; record = take_record(context)) {
        record->release(record->resource, where);
        free(record);
    }
}

void forget_owned(const struct context *context) {
    for (struct record *record = take_record(context); record != NULL; record = take_record(context)) free(record);
}
