#define _GNU_SOURCE
#include "context_end.h"

#include <dlfcn.h>
#include <unwind.h>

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

struct stack_walk {
    /* Where the innermost files of the stack are loaded: this library, and the one that has called it. */
    void *client, *library;
    const void *return_address;
};

/* A callback of _Unwind_Backtrace, which stops at the first frame that is in neither. */
static _Unwind_Reason_Code find_program(struct _Unwind_Context *frame, void *state) {
    struct stack_walk *walk = state;
    const void *address = (const void *)_Unwind_GetIP(frame);
    Dl_info file;
    if (dladdr(address, &file) != 0) {
        if (walk->client == NULL) walk->client = file.dli_fbase;
        if (walk->library == NULL && file.dli_fbase != walk->client) walk->library = file.dli_fbase;
        if (file.dli_fbase == walk->client || file.dli_fbase == walk->library) return _URC_NO_REASON;
    }
    walk->return_address = address;
    return _URC_END_OF_STACK;
}

void acmock_refuse_ended_context(const struct context *context) {
    struct stack_walk walk = {.return_address = NULL};
    _Unwind_Backtrace(find_program, &walk);
    site where = walk.return_address != NULL ? acmock_deep_site(walk.return_address) : NULL;
    int device = acmock_ordinal_of(context->gpu);
    if (context->is_primary) acmock_refuse(where, "the reset or released primary context of device %d is used", device);
    else acmock_refuse(where, "a destroyed context of device %d is used", device);
}
