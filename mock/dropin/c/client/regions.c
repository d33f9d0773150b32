#include "regions.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* How many freed regions are kept. */
#define QUARANTINE 1024

/* The mutex guards all of these. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
/* Sorted by start. */
static struct region *regions;
static size_t region_count;
static size_t region_room;
/* A ring of the starts of the latest freed regions. */
static char *quarantine[QUARANTINE];
static size_t freed_count;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

/* What a child inherits is its parent's to free. */
static void disown_in_child(void) {
    for (size_t i = 0; i < region_count; i++) regions[i].owner = NO_OWNER;
    unlock();
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock, unlock, disown_in_child); }

/* Counts the regions that start at or before the pointer. */
static size_t count_up_to(const void *pointer) {
    size_t low = 0;
    size_t high = region_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)regions[middle].start <= (uintptr_t)pointer) low = middle + 1;
        else high = middle;
    }
    return low;
}

static bool make_room(void) {
    if (region_count < region_room) return true;
    size_t room = 2 * region_room + 64;
    struct region *larger = realloc(regions, room * sizeof *regions);
    if (larger == NULL) return false;
    regions = larger;
    region_room = room;
    return true;
}

bool regions_add(struct region region) {
    lock();
    bool fits = make_room();
    if (fits) {
        size_t index = count_up_to(region.start);
        memmove(&regions[index + 1], &regions[index], (region_count - index) * sizeof *regions);
        regions[index] = region;
        region_count++;
    }
    unlock();
    return fits;
}

static bool holds(const struct region *region, const void *pointer) {
    size_t guard = region->kind == MEMORY_REGISTERED ? 0 : GUARD_BYTES;
    return (uintptr_t)pointer - (uintptr_t)region->start < region->size + guard;
}

struct region regions_find(const void *pointer) {
    struct region found = {.buffer = 0};
    lock();
    size_t count = count_up_to(pointer);
    if (count > 0 && holds(&regions[count - 1], pointer)) found = regions[count - 1];
    unlock();
    return found;
}

char *regions_start_of(int64_t buffer) {
    char *start = NULL;
    lock();
    for (size_t i = 0; i < region_count && start == NULL; i++)
        if (regions[i].buffer == buffer) start = regions[i].start;
    unlock();
    return start;
}

bool regions_overlap(const char *start, size_t size) {
    lock();
    size_t count = count_up_to(start + size - 1);
    bool overlaps = count > 0 && (uintptr_t)regions[count - 1].start + regions[count - 1].size > (uintptr_t)start;
    unlock();
    return overlaps;
}

/* Pools and virtual memory, which ncclMemAlloc uses too, belong to no context. The host keeps its pointer to a __managed__ variable. */
static bool survives_reset(const struct region *region) {
    bool is_managed_variable = region->kind == MEMORY_STATIC && region->location < 0;
    return region->pool != 0 || region->kind == MEMORY_RESERVED || region->kind == MEMORY_OF_NCCL || is_managed_variable;
}

char *regions_any_owned_by(int gpu) {
    char *start = NULL;
    lock();
    for (size_t i = 0; i < region_count && start == NULL; i++)
        if (regions[i].owner == gpu && !survives_reset(&regions[i])) start = regions[i].start;
    unlock();
    return start;
}

void regions_set_syncs_memops(char *start, bool value) {
    lock();
    regions[count_up_to(start) - 1].syncs_memops = value;
    unlock();
}

void *regions_hints(char *start, size_t size) {
    lock();
    struct region *region = &regions[count_up_to(start) - 1];
    if (region->hints == NULL) region->hints = calloc(1, size);
    void *hints = region->hints;
    unlock();
    return hints;
}

static void remove_at(size_t index) {
    region_count--;
    memmove(&regions[index], &regions[index + 1], (region_count - index) * sizeof *regions);
}

static void unmap_and_remove(char *start) {
    size_t index = count_up_to(start) - 1;
    munmap(start, regions[index].size + GUARD_BYTES);
    remove_at(index);
}

static void put_in_quarantine(struct region *region) {
    char *start = region->start;
    free(region->hints);
    region->hints = NULL;
    region->mapping = NULL;
    region->owner = NO_OWNER;

    char **oldest = &quarantine[freed_count % QUARANTINE];
    if (*oldest != NULL) unmap_and_remove(*oldest);
    *oldest = start;
    freed_count++;
}

void regions_retire(char *start) {
    lock();
    size_t index = count_up_to(start) - 1;
    if (regions[index].kind == MEMORY_REGISTERED) remove_at(index);
    else put_in_quarantine(&regions[index]);
    unlock();
}
