/* ncclGroupSimulateEnd. */
#include "group.h"
#include "premul.h"

/* The estimate is that of a plain model of a ring, and not NCCL's own. It rises with the size and with the ranks. */
#define MICROSECONDS_TO_LAUNCH 6.0
#define MICROSECONDS_PER_RANK 1.0
#define BYTES_PER_MICROSECOND 200e3

/* As in NCCL, the time is that of one collective and not their sum, and a transfer has none. */
static void estimate(const struct ncclComm *comm, const struct call *call, void *info) {
    bool is_made_of_transfers = is_transfer(call) || call->kind == KIND_ALL_TO_ALL || call->kind == KIND_GATHER || call->kind == KIND_SCATTER;
    if (is_made_of_transfers) return;
    double bytes = (double)call->count * (double)size_of_type(call->dtype);
    if (call->kind == KIND_ALL_GATHER || call->kind == KIND_REDUCE_SCATTER) bytes *= comm->size;
    if (call->kind == KIND_ALL_REDUCE) bytes *= 2;
    ((ncclSimInfo_t *)info)->estimatedTime = (float)(MICROSECONDS_TO_LAUNCH + MICROSECONDS_PER_RANK * comm->size + bytes / BYTES_PER_MICROSECOND);
}

/* Like NCCL, this still runs inits, the collectives of one rank, and all of a group that does not block. */
ncclResult_t ncclGroupSimulateEnd(ncclSimInfo_t *given) {
    site where = CALLER;
    if (given == NULL || !group_is_about_to_launch()) return group_end(where);
    const ncclSimInfo_t fresh = NCCL_SIM_INFO_INITIALIZER;
    ncclSimInfo_t info = {0};
    size_t size = given->size < sizeof info ? given->size : sizeof info;
    memcpy(&info, given, size);
    if (info.magic != fresh.magic) {
        acmock_refuse(where, "%s: the info was not initialized with NCCL_SIM_INFO_INITIALIZER", __func__);
        group_fail(ncclInvalidArgument);
        return group_end(where);
    }
    group_withdraw_launches(estimate, &info);
    memcpy(given, &info, size);
    return group_end(where);
}
