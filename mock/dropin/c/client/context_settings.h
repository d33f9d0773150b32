/* What a program can set in a context. The mock keeps each value and gives it back; none changes what a call does.
 * The driver and the runtime number their flags, limits and configurations alike, and so their results, which these functions return. */
#ifndef ALLCHECK_CONTEXT_SETTINGS_H
#define ALLCHECK_CONTEXT_SETTINGS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum limit { LIMIT_STACK, LIMIT_PRINTF_FIFO, LIMIT_HEAP, LIMIT_SYNC_DEPTH, LIMIT_PENDING_LAUNCHES, LIMIT_L2_FETCH, LIMIT_PERSISTING_L2, LIMIT_COUNT };

struct context_settings {
    atomic_uint flags;
    atomic_int cache_config;
    atomic_size_t limits[LIMIT_COUNT];
};

/* Gives all settings their defaults. */
void acmock_reset_settings(struct context_settings *settings);

/* Whether they are flags of a context, and name at most one way for the host to wait. */
bool acmock_are_context_flags(unsigned flags);

int acmock_get_limit(const struct context_settings *settings, int limit, size_t *value);
int acmock_set_limit(struct context_settings *settings, int limit, size_t value);
int acmock_set_cache_config(struct context_settings *settings, int config);

#endif
