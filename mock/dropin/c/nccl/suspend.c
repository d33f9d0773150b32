/* The memory that a communicator holds for itself: suspend, resume and statistics. */
#include "activity.h"
#include "errors.h"

/* A mock communicator holds no memory, but claims as much as NVML shows for it. */
#define SUSPENDABLE_BYTES (48u << 20)
#define PERSISTENT_BYTES (16u << 20)

static ncclResult_t queue_change(struct ncclComm *comm, bool is_suspend, const char *function, site where) {
    if (comm->owner->users > 1) {
        acmock_refuse(where, "%s: the communicator shares its resources with another", function);
        return group_fail(ncclInvalidUsage);
    }
    if (comm->queued != SUSPENDING) {
        if (!can_queue(comm, function, where)) return group_fail(ncclInvalidArgument);
        comm->suspend.wants_suspend = false;
        comm->suspend.wants_resume = false;
    }
    if (is_suspend) comm->suspend.wants_suspend = true;
    else comm->suspend.wants_resume = true;
    comm->suspend.where = where;
    comm->queued = SUSPENDING;
    return group_add(comm, NULL, where);
}

ncclResult_t ncclCommSuspend(ncclComm_t comm, int flags) {
    site where = CALLER;
    ncclResult_t result = comm_check_ready(comm, __func__, where);
    if (result != ncclSuccess || (flags & NCCL_SUSPEND_MEM) == 0) return result;
    return queue_change(comm, true, __func__, where);
}

ncclResult_t ncclCommResume(ncclComm_t comm) {
    site where = CALLER;
    ncclResult_t result = comm_check_ready(comm, __func__, where);
    if (result != ncclSuccess) return result;
    return queue_change(comm, false, __func__, where);
}

ncclResult_t ncclCommMemStats(ncclComm_t comm, ncclCommMemStat_t statistic, uint64_t *value) {
    site where = CALLER;
    ncclResult_t result = comm_check_ready(comm, __func__, where);
    if (result != ncclSuccess) return result;
    if (!is_given(value, "the pointer for the answer", __func__, where)) return ncclInvalidArgument;
    switch (statistic) {
    case ncclStatGpuMemSuspend: *value = SUSPENDABLE_BYTES; break;
    case ncclStatGpuMemSuspended: *value = comm->suspend.is_suspended; break;
    case ncclStatGpuMemPersist: *value = PERSISTENT_BYTES; break;
    case ncclStatGpuMemTotal: *value = SUSPENDABLE_BYTES + PERSISTENT_BYTES; break;
    default: acmock_refuse(where, "%s: there is no statistic %d", __func__, (int)statistic); return ncclInvalidArgument;
    }
    /* This finds a use after destroy. */
    return nccl_result(comm_await(comm, MODE_POLL, where));
}
