#include "registered.h"

#include <pthread.h>

#include "hub.h"

static pthread_mutex_t registering = PTHREAD_MUTEX_INITIALIZER;

/* It is held during requests, and so cannot be taken before a fork. */
static void unlock_in_child(void) { registering = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER; }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, unlock_in_child); }

void lock_registering(void) { pthread_mutex_lock(&registering); }

void unlock_registering(void) { pthread_mutex_unlock(&registering); }

bool add_registered(struct region region, site where) {
    region.location = LOCATION_HOST;
    region.mapping = region.start;
    region.kind = MEMORY_REGISTERED;
    if (regions_add(region)) return true;
    ASK(free, where, .buffer = region.buffer, .kind = MEMORY_REGISTERED);
    return false;
}
