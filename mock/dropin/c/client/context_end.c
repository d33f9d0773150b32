#include "context_end.h"

#include "callers.h"
#include "gpus.h"
#include "memory.h"
#include "ownership.h"
#include "report.h"

static enum status release_resources(struct context *context, site where) {
    bool is_last = !acmock_shares_gpu(context);
    if (!is_last || !context->is_primary) acmock_release_owned(context, where);
    if (!is_last) return STATUS_OK;
    enum status status = acmock_reset(context->gpu, where);
    forget_owned(context);
    return status;
}

enum status acmock_end_context(struct context *context, site where) {
    if (!context->is_active) return STATUS_OK;
    acmock_push_context(context); /* a free waits for the current GPU too, which must be no other */
    enum status status = release_resources(context, where);
    acmock_pop_context();
    acmock_deactivate_context(context);
    return status;
}

void acmock_refuse_ended_context(const struct context *context) {
    const void *return_address = find_program_call().return_address;
    site where = return_address != NULL ? acmock_deep_site(return_address) : NULL;
    int device = acmock_ordinal_of(context->gpu);
    if (context->is_primary) acmock_refuse(where, "the reset or released primary context of device %d is used", device);
    else acmock_refuse(where, "a destroyed context of device %d is used", device);
}
