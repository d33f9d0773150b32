/* The library's own thread, which makes the calls that the hub's streams reach: host functions, callbacks, captured copies with
 * pageable memory, and the destructors of user objects. It is started when it is first needed, and sleeps while none is to come. */
#ifndef ALLCHECK_HOST_THREAD_H
#define ALLCHECK_HOST_THREAD_H

#include "../attributes.h"
#include "../protocol.h"

/* Must follow each request that may have given the hub a host call. Returns STATUS_NO_MEMORY if the thread cannot be started. */
HIDDEN enum status host_thread_wake(void);

#endif
