/* shim.c, with the functions of kernels_abi.h too. A load that is spoilt says why in its log, as the driver's compiler does. */
#include <stdbool.h>

#include "shim.c"

#include "../kernels_abi.h"

#define ENUMERATE(name, value, ...) name = value,
enum { KERNEL_CONSTANTS(ENUMERATE) };

#define cuModuleLoadDataEx forwarded_load
KERNEL_FUNCTIONS(FORWARD)
#undef cuModuleLoadDataEx

/* SHIM_TITLE replaces the code, as another release of allcheck would. */
CUresult cuModuleLoadDataEx(CUmodule *module, const void *code, unsigned count, CUjit_option *options, void **values) {
    const char *title = getenv("SHIM_TITLE");
    CUresult result = forwarded_load(module, title != NULL ? title : code, count, options, values);
    bool has_log = count == 2 && options[0] == AC_JIT_ERROR_LOG && options[1] == AC_JIT_ERROR_LOG_SIZE;
    if (result != 0 && title == NULL && has_log)
        snprintf(values[0], (size_t)values[1], "ptxas application ptx input, line 3; fatal : Unsupported .version\nptxas fatal : aborted");
    return result;
}
