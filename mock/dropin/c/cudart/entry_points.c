/* Finding the driver's functions through the runtime. */
#include "../client/entry_points.h"
#include "errors.h"

SAME_VALUE(SEARCH_PER_THREAD_STREAM, cudaEnablePerThreadDefaultStream);
SAME_VALUE(SEARCH_NO_SYMBOL, cudaDriverEntryPointSymbolNotFound);
SAME_VALUE(SEARCH_RELEASE_TOO_OLD, cudaDriverEntryPointVersionNotSufficent);

typedef enum cudaDriverEntryPointQueryResult query_result;

cudaError_t cudaGetDriverEntryPointByVersion(const char *base, void **function, unsigned release, unsigned long long flags, query_result *status) {
    cudaError_t error = check_driver(release <= INT32_MAX && acmock_is_valid_search(base, function, (int)release, flags));
    if (error != cudaSuccess) return error;
    enum search_outcome outcome = acmock_entry_point(base, function, (int)release, flags == SEARCH_PER_THREAD_STREAM);
    if (status != NULL) *status = (query_result)outcome;
    return cudaSuccess;
}

static cudaError_t search_own_release(const char *base, void **function, unsigned long long flags, query_result *status) {
    int release;
    cudaError_t error = cudaRuntimeGetVersion(&release);
    if (error != cudaSuccess) return error;
    return cudaGetDriverEntryPointByVersion(base, function, (unsigned)release, flags, status);
}

cudaError_t cudaGetDriverEntryPoint(const char *base, void **function, unsigned long long flags, query_result *status) {
    return search_own_release(base, function, flags, status);
}

static unsigned long long per_thread_by_default(unsigned long long flags) { return flags == SEARCH_DEFAULT ? SEARCH_PER_THREAD_STREAM : flags; }

cudaError_t cudaGetDriverEntryPointByVersion_ptsz(const char *base, void **function, unsigned release, unsigned long long flags, query_result *status) {
    return cudaGetDriverEntryPointByVersion(base, function, release, per_thread_by_default(flags), status);
}

cudaError_t cudaGetDriverEntryPoint_ptsz(const char *base, void **function, unsigned long long flags, query_result *status) {
    return search_own_release(base, function, per_thread_by_default(flags), status);
}
