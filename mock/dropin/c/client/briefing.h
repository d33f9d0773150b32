/* What a process tells the hub unasked: who it is, which test each thread is in, and which queries it has made. */
#ifndef ALLCHECK_BRIEFING_H
#define ALLCHECK_BRIEFING_H

#include "../attributes.h"
#include "../protocol.h"

/* Sends a request of the calling thread's, and drops the reply. */
typedef void hub_teller(struct request request);

/* Tells whatever the hub must know before it serves this thread's request. Usually that is nothing. */
HIDDEN void brief_before(struct request request, hub_teller *tell);

/* Names the API function that this thread is in, unless it has been named, or the process has gone on to more than queries. */
HIDDEN void brief_of_query(hub_teller *tell);

/* Tells which test an exiting process is in, if the hub knows of any: a suite that has run to its end is in none. */
HIDDEN void brief_of_exit(hub_teller *tell);

#endif
