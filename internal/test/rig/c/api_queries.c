/* The rig's NCCL API: results, versions and errors. */
#include "api.h"

/* Which of the two libraries returned the latest failure, on any thread. */
static bool dropin_failed_last;

ncclResult_t from_real(ncclResult_t result) {
    if (is_failure(result)) __atomic_store_n(&dropin_failed_last, false, __ATOMIC_RELAXED);
    return result;
}

ncclResult_t from_dropin(ncclResult_t result) {
    if (is_failure(result)) __atomic_store_n(&dropin_failed_last, true, __ATOMIC_RELAXED);
    return result;
}

ncclResult_t combine(ncclResult_t real_result, ncclResult_t dropin_result) {
    if (is_failure(real_result)) return from_real(real_result);
    if (dropin_result == ncclSuccess) return real_result;
    /* The peer may have aborted for a failure that the real library is about to report here too. The drop-in keeps its error. */
    if (real_result == ncclInProgress && dropin_result == ncclRemoteError) return real_result;
    return from_dropin(dropin_result);
}

EXPORT const char *ncclGetLastError(ncclComm_t comm UNUSED) {
    if (__atomic_load_n(&dropin_failed_last, __ATOMIC_RELAXED)) return dropin.ncclGetLastError(NULL);
    return real.ncclGetLastError(NULL);
}

EXPORT const char *ncclGetErrorString(ncclResult_t result) { return real.ncclGetErrorString(result); }

/* The drop-in is asked too, so that even this call counts as having reached the mock. */
EXPORT ncclResult_t ncclGetVersion(int *version) {
    int dropin_version;
    ncclResult_t result = real.ncclGetVersion(version);
    return combine(result, dropin.ncclGetVersion(&dropin_version));
}

EXPORT ncclResult_t ncclCommCount(const ncclComm_t comm, int *size) { return from_real(real.ncclCommCount(pair_of(comm)->real, size)); }

EXPORT ncclResult_t ncclCommUserRank(const ncclComm_t comm, int *rank) { return from_real(real.ncclCommUserRank(pair_of(comm)->real, rank)); }

EXPORT ncclResult_t ncclCommCuDevice(const ncclComm_t comm, int *ordinal) { return from_real(real.ncclCommCuDevice(pair_of(comm)->real, ordinal)); }
