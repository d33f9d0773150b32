/* Every function of the real library, so that a program which only links one still starts. Each refuses, unless another file defines it. */
#include "../client/client.h"
#include "../stubs.h"

static int refuse(const void *return_address, const char *function, const char *advice) {
    acmock_unsupported(acmock_site(return_address), function, advice);
    return acmock_note_result(GPU_NOT_SUPPORTED);
}

STUB_REFUSAL int refuse_function(const char *function) { return refuse(STUB_CALLER, function, NULL); }

STUB_REFUSAL int refuse_kernel(const char *function) { return refuse(STUB_CALLER, function, NO_KERNELS); }

#define FUNCTION(name) STUB(name, refuse_function)
#define KERNEL_FUNCTION(name) STUB(name, refuse_kernel)
#include "exports.h"
