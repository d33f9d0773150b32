/* Memory pools, and allocation in a stream's order. A pool is a pointer as the program holds it, and a stream is as in streams.h.
 * Each function checks its own arguments. */
#ifndef ALLCHECK_POOLS_H
#define ALLCHECK_POOLS_H

#include "places.h"
#include "site.h"

/* The start of CUmemPoolProps. */
struct __attribute__((may_alias)) pool_properties {
    int type, handle_types;
    struct place place;
    void *windows_attributes;
    size_t max_size;
};

enum which_pool { CURRENT_POOL, DEFAULT_POOL };

static inline void *pool_of_handle(int64_t handle) { return (void *)(uintptr_t)handle; }
static inline int64_t handle_of_pool(const void *pool) { return (int64_t)(uintptr_t)pool; }

/* A pool of NULL is the current one of the stream's GPU. A size of 0 succeeds, and *pointer is NULL unless there is memory. */
enum status acmock_alloc_async(void **pointer, size_t size, void *pool, void *stream, site where);

enum status acmock_pool_create(void **pool, const struct pool_properties *properties, site where);
enum status acmock_pool_destroy(void *pool, site where);

/* The type is ALLOCATION_PINNED or ALLOCATION_MANAGED. */
enum status acmock_pool_find(void **pool, const struct place *place, int type, enum which_pool which);
enum status acmock_pool_set_current(void *pool, const struct place *place, int type, site where);

/* The attribute, and the type of its value, are CUDA's. */
enum status acmock_pool_attribute(void *pool, int attribute, void *value, site where);
enum status acmock_pool_set_attribute(void *pool, int attribute, const void *value, site where);
enum status acmock_pool_trim(void *pool, size_t keep, site where);

enum status acmock_pool_access(void *pool, const struct place *place, int *protection, site where);
enum status acmock_pool_set_access(void *pool, const struct access_grant *grants, size_t count, site where);

#endif
