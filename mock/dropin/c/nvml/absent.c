/* Every function of the real library, so that a program which only links one still starts. Each refuses, unless another file defines it. */
#include "../client/client.h"
#include "../include/allcheck/nvml_errors.h"
#include "../stubs.h"

STUB_REFUSAL int refuse_function(const char *function) {
    acmock_unsupported(acmock_site(STUB_CALLER), function, NULL);
    return NVML_ERROR_NOT_SUPPORTED;
}

#define FUNCTION(name) STUB(name, refuse_function)
#include "exports.h"
