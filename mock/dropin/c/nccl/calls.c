/* Collectives and transfers. */
#include "group.h"

/* The arguments of any collective or transfer. Those that it lacks are 0. */
struct arguments {
    enum kind kind;
    const void *send;
    void *recv;
    size_t count;
    ncclDataType_t type;
    ncclRedOp_t op;
    int root;
    int peer;
};

/* The checks that NCCL makes of the arguments, in its order. */
static bool has_valid_arguments(const char *function, const struct ncclComm *comm, const struct call *call) {
    int rank = (int)(is_transfer(call) ? call->peer : call->root);
    if (rank < 0 || rank >= comm->size) {
        const char *role = is_transfer(call) ? "peer" : "root";
        acmock_report(call->site, "%s: the %s is %d, and the communicator's last rank is %d", function, role, rank, comm->size - 1);
        return false;
    }
    if (call->dtype < 0 || call->dtype >= ncclNumTypes) {
        acmock_report(call->site, "%s: there is no data type %d", function, (int)call->dtype);
        return false;
    }
    if (call->op < 0 || call->op >= ncclNumOps) {
        acmock_report(call->site, "%s: there is no reduction op %d", function, (int)call->op);
        return false;
    }
    return true;
}

/* From 2.24, NCCL lacks the kernel for an fp8 avg on one rank: src/device/onerank.cu tests __CUDA_ARCH__ in host code. */
static bool meets_fp8_avg_defect(const struct ncclComm *comm UNUSED, const struct call *call UNUSED) {
#ifdef RCCL
    return false;
#else
    bool is_fp8 = call->dtype == ncclFloat8e4m3 || call->dtype == ncclFloat8e5m2;
    return comm->size == 1 && is_fp8 && call->op == ncclAvg && call->count != 0;
#endif
}

/* NCCL discards an empty collective, and puts one of a single rank straight on the stream. Neither is ever in progress. */
static bool needs_launch(const struct ncclComm *comm, const struct call *call) {
    return is_transfer(call) || (call->count != 0 && comm->size > 1);
}

static ncclResult_t check_call(const char *function, const struct ncclComm *comm, const struct call *call) {
    ncclResult_t result = comm_check_ready(comm, function, call->site);
    if (result != ncclSuccess) return result;
    if (!has_valid_arguments(function, comm, call)) return ncclInvalidArgument;
    if (meets_fp8_avg_defect(comm, call)) {
        /* The defect is the library's and not the program's, so the hub is not told. */
        acmock_set_last_error("NCCL from 2.24 cannot average fp8 on a communicator of one rank, and the mock refuses it likewise");
        return ncclInvalidArgument;
    }
    if (needs_launch(comm, call) && !group_admits(comm->blocking, function, call->site)) return ncclInvalidArgument;
    return ncclSuccess;
}

/* Checks a call, and adds it to this thread's group. */
static ncclResult_t issue(const char *function, site where, struct arguments given, ncclComm_t comm, cudaStream_t stream) {
    if (!comm_is_valid(comm, function, where)) return group_fail(ncclInvalidArgument);
    struct call call = {
        .kind = given.kind,
        .comm = comm->handle,
        .send = acmock_locate(given.send),
        .recv = acmock_locate(given.recv),
        .count = (int64_t)given.count,
        .dtype = (int)given.type,
        .op = (int)given.op,
        .root = given.root,
        .peer = given.peer,
        .site = where,
    };
    ncclResult_t result = check_call(function, comm, &call);
    if (result != ncclSuccess) return group_fail_call(comm, result);
    call.stream = acmock_stream(stream, comm->gpu);
    return group_add(needs_launch(comm, &call) ? comm : NULL, &call, where);
}

ncclResult_t ncclAllReduce(const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
    struct arguments given = {.kind = KIND_ALL_REDUCE, .send = send, .recv = recv, .count = count, .type = type, .op = op};
    return issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclReduceScatter(const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream) {
    struct arguments given = {.kind = KIND_REDUCE_SCATTER, .send = send, .recv = recv, .count = count, .type = type, .op = op};
    return issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclReduce(const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, int root, ncclComm_t comm,
                        cudaStream_t stream) {
    struct arguments given = {.kind = KIND_REDUCE, .send = send, .recv = recv, .count = count, .type = type, .op = op, .root = root};
    return issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclBroadcast(const void *send, void *recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) {
    struct arguments given = {.kind = KIND_BROADCAST, .send = send, .recv = recv, .count = count, .type = type, .root = root};
    return issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclBcast(void *buffer, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) {
    struct arguments given = {.kind = KIND_BROADCAST, .send = buffer, .recv = buffer, .count = count, .type = type, .root = root};
    return issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclAllGather(const void *send, void *recv, size_t count, ncclDataType_t type, ncclComm_t comm, cudaStream_t stream) {
    struct arguments given = {.kind = KIND_ALL_GATHER, .send = send, .recv = recv, .count = count, .type = type};
    return issue(__func__, CALLER, given, comm, stream);
}

#ifdef RCCL
#define ncclAlltoAll ncclAllToAll
#endif

ncclResult_t ncclAlltoAll(const void *send, void *recv, size_t count, ncclDataType_t type, ncclComm_t comm, cudaStream_t stream) {
    struct arguments given = {.kind = KIND_ALL_TO_ALL, .send = send, .recv = recv, .count = count, .type = type};
    return issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclGather(const void *send, void *recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) {
    struct arguments given = {.kind = KIND_GATHER, .send = send, .recv = recv, .count = count, .type = type, .root = root};
    return issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclScatter(const void *send, void *recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) {
    struct arguments given = {.kind = KIND_SCATTER, .send = send, .recv = recv, .count = count, .type = type, .root = root};
    return issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclSend(const void *send, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream) {
    struct arguments given = {.kind = KIND_SEND, .send = send, .count = count, .type = type, .peer = peer};
    return issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclRecv(void *recv, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream) {
    struct arguments given = {.kind = KIND_RECV, .recv = recv, .count = count, .type = type, .peer = peer};
    return issue(__func__, CALLER, given, comm, stream);
}
