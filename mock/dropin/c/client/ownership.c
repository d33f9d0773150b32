#include "ownership.h"

#include <pthread.h>
#include <stdlib.h>

struct record {
    void *resource;
    releaser release;
    struct context *owner;
    struct record *older;
};

/* The mutex guards the list. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct record *newest;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

static void forget_in_child(void) {
    newest = NULL;
    unlock();
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock, unlock, forget_in_child); }

void acmock_own(void *resource, releaser release) {
    struct context *owner = acmock_context();
    if (owner == NULL || owner->is_primary) return;
    struct record *record = malloc(sizeof *record);
    if (record == NULL) abort();
    lock();
    *record = (struct record){.resource = resource, .release = release, .owner = owner, .older = newest};
    newest = record;
    unlock();
}

/* Needs the mutex. Returns the link to the resource's record, which holds NULL if there is none. */
static struct record **link_to(void *resource, releaser release) {
    struct record **link = &newest;
    while (*link != NULL && !((*link)->resource == resource && (*link)->release == release)) link = &(*link)->older;
    return link;
}

void acmock_disown(void *resource, releaser release) {
    lock();
    struct record **link = link_to(resource, release);
    struct record *record = *link;
    if (record != NULL) *link = record->older;
    unlock();
    free(record);
}

struct context *acmock_owner(void *resource, releaser release, int gpu) {
    lock();
    struct record *record = *link_to(resource, release);
    struct context *owner = record != NULL ? record->owner : NULL;
    unlock();
    return owner != NULL ? owner : acmock_primary_context(gpu);
}

bool acmock_created_context_owns_any(int gpu) {
    lock();
    struct record *record = newest;
    while (record != NULL && record->owner->gpu != gpu) record = record->older;
    unlock();
    return record != NULL;
}

/* Takes the owner's newest record out of the list, for the caller to free. Returns NULL if there is none. */
static struct record *take_record(const struct context *owner) {
    lock();
    struct record **link = &newest;
    while (*link != NULL && (*link)->owner != owner) link = &(*link)->older;
    struct record *record = *link;
    if (record != NULL) *link = record->older;
    unlock();
    return record;
}

void acmock_release_owned(const struct context *context, site where) {
    for (struct record *record = take_record(context); record != NULL; record = take_record(context)) {
        record->release(record->resource, where);
        free(record);
    }
}
