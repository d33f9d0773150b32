/* Ending a context, and naming a use of one that has ended. */
#ifndef ALLCHECK_CONTEXT_END_H
#define ALLCHECK_CONTEXT_END_H

#include "../protocol.h"
#include "contexts.h"
#include "site.h"

/* Waits for the GPU, releases the context's memory, streams and events, and makes it inactive. It does nothing to one that is inactive.
 * While a context from cuCtxCreate owns something on the GPU, what the primary one had is released only with the last of them. */
enum status acmock_end_context(struct context *context, site where);

/* Reports that the program's current call needs this context, which is inactive. It finds the call's site for itself. */
void acmock_refuse_ended_context(const struct context *context);

#endif
