/* The library's own thread, which makes the calls that the hub's streams reach: host functions, callbacks, captured copies with
 * pageable memory, and the destructors of user objects. It is started when it is first needed, and sleeps while none is to come. */
#ifndef ALLCHECK_HOST_THREAD_H
#define ALLCHECK_HOST_THREAD_H

#include "hub.h"

/* Wakes the thread if the reply says that a host call is to come. Returns the reply, with STATUS_NO_MEMORY if it cannot be started. */
HIDDEN struct reply waking_host(struct reply reply);

#endif
