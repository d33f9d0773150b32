/* The memory that NCCL allocates for itself. It is host memory, private to the process: no kernel runs, so no peer reads it. */
#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "rig.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* A search tree of struct region. */
static void *regions;

void *reserve_pages(size_t size) {
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) fatal("cannot map %zu bytes: %s", size, strerror(errno));
    /* NCCL touches a few bytes of each large buffer, and a huge page would have to be zeroed whole. */
    madvise(start, size, MADV_NOHUGEPAGE);
    return start;
}

void release_pages(void *start, size_t size) { munmap(start, size); }

void *reserve_aligned_pages(size_t size, size_t alignment) {
    char *wider = reserve_pages(size + alignment);
    size_t head = -(uintptr_t)wider % alignment;
    if (head > 0) release_pages(wider, head);
    release_pages(wider + head + size, alignment - head);
    return wider + head;
}

/* Regions that overlap are equal, so one byte finds the region that holds it. */
static int compare_regions(const void *left, const void *right) {
    const struct region *a = left, *b = right;
    if ((uintptr_t)a->start + a->size <= (uintptr_t)b->start) return -1;
    if ((uintptr_t)b->start + b->size <= (uintptr_t)a->start) return 1;
    return 0;
}

void add_region(struct region region) {
    struct region *kept = allocate(sizeof *kept);
    *kept = region;
    pthread_mutex_lock(&lock);
    struct region **node = tsearch(kept, &regions, compare_regions);
    if (node == NULL || *node != kept) fatal("cannot record the %zu bytes at %p", region.size, (void *)region.start);
    pthread_mutex_unlock(&lock);
}

/* The caller holds the lock. */
static struct region *region_at(const void *address) {
    struct region **node = tfind(&(struct region){.start = (char *)address, .size = 1}, &regions, compare_regions);
    return node != NULL ? *node : NULL;
}

struct region find_region(const void *address) {
    struct region found = {0};
    pthread_mutex_lock(&lock);
    struct region *kept = region_at(address);
    if (kept != NULL) found = *kept;
    pthread_mutex_unlock(&lock);
    return found;
}

struct region remove_region(const void *address) {
    struct region found = {0};
    pthread_mutex_lock(&lock);
    struct region *kept = region_at(address);
    if (kept != NULL) {
        found = *kept;
        tdelete(kept, &regions, compare_regions);
        free(kept);
    }
    pthread_mutex_unlock(&lock);
    return found;
}

void fill_region(void *start, int byte, size_t size) {
    /* The head is before the first whole page, and the tail after the last. */
    size_t head = (PAGE_BYTES - (uintptr_t)start % PAGE_BYTES) % PAGE_BYTES;
    if (byte != 0 || size < head + PAGE_BYTES) {
        memset(start, byte, size);
        return;
    }
    size_t tail = (size - head) % PAGE_BYTES;
    memset(start, 0, head);
    madvise((char *)start + head, size - head - tail, MADV_DONTNEED);
    memset((char *)start + size - tail, 0, tail);
}
