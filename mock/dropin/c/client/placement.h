/* Gives the hub's buffers addresses in this process. */
#ifndef ALLCHECK_PLACEMENT_H
#define ALLCHECK_PLACEMENT_H

#include "connection.h"
#include "regions.h"
#include "site.h"

/* Takes a location as in memory.h. */
static inline bool is_host_accessible(int location) { return location < 0; }

/* Takes the reply to a request that makes a buffer, and a region that says all but where that is. On success, the region is in the
 * table and *pointer is its start, which has at least that alignment. Otherwise the hub keeps nothing. It closes the reply's descriptor. */
HIDDEN enum status place_buffer(struct region region, struct reply reply, size_t alignment, void **pointer, site where);

/* Drops the mapping of a buffer that the hub has released, and retires its region. */
HIDDEN void retire_buffer(struct region region);

#endif
