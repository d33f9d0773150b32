/* Which context owns a buffer, a stream or an event. Only what is made in a context from cuCtxCreate is recorded:
 * all else belongs to its GPU's primary context. A child of fork starts with no records. */
#ifndef ALLCHECK_OWNERSHIP_H
#define ALLCHECK_OWNERSHIP_H

#include "../protocol.h"
#include "contexts.h"
#include "site.h"

/* Frees or destroys a resource. It also tells apart resources of different kinds that have the same handle. */
typedef enum status (*releaser)(void *resource, site where);

/* Gives a new resource to the thread's current context. */
void acmock_own(void *resource, releaser release);
/* Forgets a resource that has been released. */
void acmock_disown(void *resource, releaser release);

/* Returns the context that owns a resource of the GPU. */
struct context *acmock_owner(void *resource, releaser release, int gpu);
/* Whether a context from cuCtxCreate owns anything on the GPU. */
bool acmock_created_context_owns_any(int gpu);

/* Releases what a context from cuCtxCreate owns, newest first. */
void acmock_release_owned(const struct context *context, site where);

#endif
