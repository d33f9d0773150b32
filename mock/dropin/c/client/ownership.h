/* Which context owns a buffer, a stream or an event. What a thread with no context makes is not recorded, and belongs to its GPU's
 * primary context. A child of fork starts with no records. */
#ifndef ALLCHECK_OWNERSHIP_H
#define ALLCHECK_OWNERSHIP_H

#include "../attributes.h"
#include "../protocol.h"
#include "contexts.h"
#include "site.h"

/* Frees or destroys a resource. It also tells apart resources of different kinds that have the same handle. */
typedef enum status (*releaser)(void *resource, site where);

/* Gives a new resource to the thread's current context. */
void acmock_own(void *resource, releaser release);
/* Forgets a resource that has been released. */
void acmock_disown(void *resource, releaser release);

/* Returns the context in which the resource was made, or NULL if it has no record. */
HIDDEN struct context *recorded_owner(void *resource, releaser release);
/* Returns the context from cuCtxCreate that owns a resource of the GPU, or else the GPU's primary one. */
struct context *acmock_owner(void *resource, releaser release, int gpu);

/* Releases what a context owns, newest first. */
void acmock_release_owned(const struct context *context, site where);
/* Forgets what a context owns, once a reset of its GPU has released that. */
HIDDEN void forget_owned(const struct context *context);

#endif
