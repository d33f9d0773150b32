/* Which contexts have enabled access to which others' memory. Access is one-way, and lasts until either context ends.
 * The mock only keeps the record: a copy between GPUs needs no access on hardware either. */
#ifndef ALLCHECK_PEERS_H
#define ALLCHECK_PEERS_H

#include "contexts.h"

/* Each takes active contexts, and returns false if access was already as it is asked to be. */
bool acmock_enable_peer(const struct context *from, const struct context *to);
bool acmock_disable_peer(const struct context *from, const struct context *to);

#endif
