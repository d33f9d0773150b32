/* What the driver says of itself, even before it is started: its version, its errors and its functions. */
#include "../client/bypass.h"
#include "../client/entry_points.h"
#include "../client/error_names.h"
#include "api.h"

#undef cuGetProcAddress /* the header renames it, and the library has both */

SAME_VALUE(SEARCH_PER_THREAD_STREAM, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
SAME_VALUE(SEARCH_NO_SYMBOL, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
SAME_VALUE(SEARCH_RELEASE_TOO_OLD, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);

CUresult cuDriverGetVersion(int *version) {
    acmock_has_hub(); /* so that the query is noted */
    if (version == NULL) return CUDA_ERROR_INVALID_VALUE;
    *version = DRIVER_RELEASE;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
    if (name == NULL) return CUDA_ERROR_INVALID_VALUE;
    *name = acmock_driver_error_name((int)error);
    return *name != NULL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    CUresult result = cuGetErrorName(error, text);
    if (result == CUDA_SUCCESS) *text = acmock_error_description((int)error);
    return result;
}

CUresult cuGetProcAddress_v2(const char *base, void **function, int release, cuuint64_t flags, CUdriverProcAddressQueryResult *status) {
    if (!acmock_is_valid_search(base, function, release, flags)) return CUDA_ERROR_INVALID_VALUE;
    enum search_outcome outcome = acmock_entry_point(base, function, release, flags == SEARCH_PER_THREAD_STREAM);
    if (status != NULL) *status = (CUdriverProcAddressQueryResult)outcome;
    return CUDA_SUCCESS;
}

/* CUDA 11's has no status, and fails if it finds nothing. */
CUresult cuGetProcAddress(const char *base, void **function, int release, cuuint64_t flags) {
    CUresult result = cuGetProcAddress_v2(base, function, release, flags, NULL);
    if (result == CUDA_SUCCESS && *function == NULL) return CUDA_ERROR_NOT_FOUND;
    return result;
}

#define STATIC_RUNTIME_ADVICE "if it is linked statically, as nvcc does by default, build with -cudart shared"

/* Only NVIDIA's own libraries ask for the driver's private tables, and its runtime cannot start without them. */
CUresult cuGetExportTable(const void **table UNUSED, const CUuuid *id UNUSED) {
    if (acmock_is_from_compiler(__builtin_return_address(0))) return CUDA_ERROR_NOT_SUPPORTED;
    static atomic_bool has_asked; /* a runtime asks for several */
    bool is_named = atomic_exchange(&has_asked, true) || acmock_report_originals();
    if (!is_named) acmock_unsupported(CALLER, "NVIDIA's own CUDA runtime", STATIC_RUNTIME_ADVICE);
    return driver_error(CUDA_ERROR_NOT_SUPPORTED);
}
