/* How the program's own memory enters the table of regions, whether it is registered by the program or lent by PyTorch. */
#ifndef ALLCHECK_REGISTERED_H
#define ALLCHECK_REGISTERED_H

#include <stdbool.h>

#include "../attributes.h"
#include "regions.h"
#include "site.h"

/* The lock is held from the search for an overlap until the new region is in the table. */
HIDDEN void lock_registering(void);
HIDDEN void unlock_registering(void);

/* Completes a region that the hub has registered, and puts it in the table. If that is full, it frees the hub's buffer and returns false. */
HIDDEN bool add_registered(struct region region, site where);

#endif
