/* The rig's NCCL API: memory. Each library allocates. The program gets the drop-in's buffer, and the real library's is its shadow,
 * which holds no data. The real library is given the shadow's addresses, so it finds memory that it can register and map. */
#include <pthread.h>
#include <stdlib.h>

#include "api.h"

struct shadow {
    void *real, *dropin;
    size_t size;
    struct shadow *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct shadow *shadows;

static size_t offset_in(const struct shadow *shadow, const void *address) { return (uintptr_t)address - (uintptr_t)shadow->dropin; }

/* Returns the link that points at the shadow of the program's address, or the last link, which is NULL. The caller holds the lock. */
static struct shadow **find_link(const void *address) {
    struct shadow **link = &shadows;
    while (*link != NULL && offset_in(*link, address) >= (*link)->size) link = &(*link)->next;
    return link;
}

void *real_address(const void *address) {
    pthread_mutex_lock(&lock);
    const struct shadow *shadow = *find_link(address);
    void *translated = shadow != NULL ? (char *)shadow->real + offset_in(shadow, address) : (void *)address;
    pthread_mutex_unlock(&lock);
    return translated;
}

static void add_shadow(struct shadow shadow) {
    struct shadow *kept = allocate(sizeof *kept);
    pthread_mutex_lock(&lock);
    shadow.next = shadows;
    *kept = shadow;
    shadows = kept;
    pthread_mutex_unlock(&lock);
}

static void remove_shadow(const void *address) {
    pthread_mutex_lock(&lock);
    struct shadow **link = find_link(address);
    struct shadow *shadow = *link;
    if (shadow != NULL) *link = shadow->next;
    pthread_mutex_unlock(&lock);
    free(shadow);
}

EXPORT ncclResult_t ncclMemAlloc(void **pointer, size_t size) {
    ncclResult_t result = from_real(real.ncclMemAlloc(pointer, size));
    if (result != ncclSuccess || size == 0) return result;

    void *shadow = *pointer;
    *pointer = NULL;
    result = from_dropin(dropin.ncclMemAlloc(pointer, size));
    if (result == ncclSuccess) add_shadow((struct shadow){.real = shadow, .dropin = *pointer, .size = size});
    else real.ncclMemFree(shadow);
    return result;
}

EXPORT ncclResult_t ncclMemFree(void *pointer) {
    ncclResult_t result = from_real(real.ncclMemFree(real_address(pointer)));
    if (result != ncclSuccess) return result;
    remove_shadow(pointer);
    return from_dropin(dropin.ncclMemFree(pointer));
}
