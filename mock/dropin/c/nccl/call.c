#include "call.h"

#include "group.h"
#include "premul.h"

/* The checks that NCCL makes of the arguments, in its order. It turns a user's op into a sum with a scalar. */
static bool has_valid_arguments(const char *function, const struct ncclComm *comm, struct call *call) {
    int rank = (int)(is_transfer(call) ? call->peer : call->root);
    if (rank < 0 || rank >= comm->size) {
        const char *role = is_transfer(call) ? "peer" : "root";
        acmock_refuse(call->site, "%s: the %s is %d, and the communicator's last rank is %d", function, role, rank, comm->size - 1);
        return false;
    }
    if (call->dtype < 0 || call->dtype >= ncclNumTypes) {
        acmock_refuse(call->site, "%s: there is no data type %d", function, (int)call->dtype);
        return false;
    }
    bool is_built_in = call->op >= 0 && call->op < ncclNumOps;
    return is_built_in || premul_resolve(function, comm, call);
}

/* From 2.24, NCCL lacks the kernel that scales fp8 on one rank: src/device/onerank.cu tests __CUDA_ARCH__ in host code. */
static bool meets_fp8_defect(const struct ncclComm *comm UNUSED, const struct call *call UNUSED) {
#ifdef RCCL
    return false;
#else
    bool is_fp8 = call->dtype == ncclFloat8e4m3 || call->dtype == ncclFloat8e5m2;
    bool scales = call->op == ncclAvg || call->scalar.kind != SCALAR_NONE;
    return comm->size == 1 && is_fp8 && scales && call->count != 0;
#endif
}

static bool check_call(const char *function, const struct ncclComm *comm, struct call *call) {
    if (!has_valid_arguments(function, comm, call)) return false;
    if (meets_fp8_defect(comm, call)) {
        /* The defect is the library's and not the program's, so the hub is not told. */
        acmock_set_last_error("NCCL from 2.24 cannot average fp8 on a communicator of one rank, and the mock refuses it likewise");
        return false;
    }
    return !needs_launch(comm, call) || group_admits(comm->blocking, function, call->site);
}

/* Gives the call what its config says, and the group its options. Returns whether NCCL would take the config. */
static bool configure(const char *function, const struct ncclComm *comm, const ncclCollConfig_t *config, struct call *call) {
    if (call->count != 0 && !call_config_can_be_honored(config, call->kind, function, call->site)) return false;
    struct call_options options = call_config_options(config, call);
    call->config.terms = options.terms;
    call->config.needs_window = needs_launch(comm, call) && call_config_needs_window(config, call->kind);
    group_add_options(options);
    return true;
}

ncclResult_t call_issue(const char *function, site where, struct arguments given, ncclComm_t comm, cudaStream_t stream) {
    ncclCollConfig_t config;
    /* NCCL reads the config before anything else, and a bad one does not fail the group. */
    if (given.config != NULL && !call_config_read(given.config, &config, function, where)) return ncclInvalidArgument;
    ncclResult_t result = comm_check_callable(comm, function, where);
    if (result != ncclSuccess) return group_fail(result);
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
        .one_sided = given.one_sided,
        .site = where,
    };
    if (!check_call(function, comm, &call)) return group_fail(ncclInvalidArgument);
    call.stream = acmock_stream(stream, comm->gpu);
    if (given.config != NULL && !configure(function, comm, &config, &call)) return group_fail(ncclInvalidArgument);
    return group_add(needs_launch(comm, &call) ? comm : NULL, &call, where);
}
