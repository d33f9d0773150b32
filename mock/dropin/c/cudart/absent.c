/* Every function of the real library, so that a program which only links one still starts. Each refuses, unless another file defines it. */
#include <stddef.h>

#include "../stubs.h"
#include "refusal.h"

STUB_REFUSAL int refuse_function(const char *function) { return runtime_refuse(STUB_CALLER, function, NULL); }

STUB_REFUSAL int refuse_kernel(const char *function) { return runtime_refuse(STUB_CALLER, function, NO_KERNELS); }

#define FUNCTION(name) STUB(name, refuse_function)
#define KERNEL_FUNCTION(name) STUB(name, refuse_kernel)
#include "exports.h"
