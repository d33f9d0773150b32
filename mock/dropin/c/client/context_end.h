/* Ending a context, and naming a use of one that has ended. */
#ifndef ALLCHECK_CONTEXT_END_H
#define ALLCHECK_CONTEXT_END_H

#include "../protocol.h"
#include "contexts.h"
#include "site.h"

/* Releases the context's memory, streams and events, and makes it inactive. It does nothing to one that is inactive.
 * The last active context of a GPU also waits for that GPU, and releases its graphs, whose contexts are not recorded. */
enum status acmock_end_context(struct context *context, site where);

/* Reports that the program's current call needs this context, which is inactive. It finds the call's site for itself. */
void acmock_refuse_ended_context(const struct context *context);

#endif
