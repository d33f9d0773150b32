/* The collectives that take a config of their own. */
#include "call.h"

ncclResult_t ncclAllReduceConfig(const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                                 cudaStream_t stream, const ncclCollConfig_t *config) {
    struct arguments given = {.kind = KIND_ALL_REDUCE, .send = send, .recv = recv, .count = count, .type = type, .op = op};
    given.config = config;
    return call_issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclReduceScatterConfig(const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                                     cudaStream_t stream, const ncclCollConfig_t *config) {
    struct arguments given = {.kind = KIND_REDUCE_SCATTER, .send = send, .recv = recv, .count = count, .type = type, .op = op};
    given.config = config;
    return call_issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclReduceConfig(const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, int root, ncclComm_t comm,
                              cudaStream_t stream, const ncclCollConfig_t *config) {
    struct arguments given = {.kind = KIND_REDUCE, .send = send, .recv = recv, .count = count, .type = type, .op = op, .root = root};
    given.config = config;
    return call_issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclBroadcastConfig(const void *send, void *recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
                                 cudaStream_t stream, const ncclCollConfig_t *config) {
    struct arguments given = {.kind = KIND_BROADCAST, .send = send, .recv = recv, .count = count, .type = type, .root = root};
    given.config = config;
    return call_issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclAllGatherConfig(const void *send, void *recv, size_t count, ncclDataType_t type, ncclComm_t comm,
                                 cudaStream_t stream, const ncclCollConfig_t *config) {
    struct arguments given = {.kind = KIND_ALL_GATHER, .send = send, .recv = recv, .count = count, .type = type};
    given.config = config;
    return call_issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclAlltoAllConfig(const void *send, void *recv, size_t count, ncclDataType_t type, ncclComm_t comm,
                                cudaStream_t stream, const ncclCollConfig_t *config) {
    struct arguments given = {.kind = KIND_ALL_TO_ALL, .send = send, .recv = recv, .count = count, .type = type};
    given.config = config;
    return call_issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclGatherConfig(const void *send, void *recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
                              cudaStream_t stream, const ncclCollConfig_t *config) {
    struct arguments given = {.kind = KIND_GATHER, .send = send, .recv = recv, .count = count, .type = type, .root = root};
    given.config = config;
    return call_issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclScatterConfig(const void *send, void *recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
                               cudaStream_t stream, const ncclCollConfig_t *config) {
    struct arguments given = {.kind = KIND_SCATTER, .send = send, .recv = recv, .count = count, .type = type, .root = root};
    given.config = config;
    return call_issue(__func__, CALLER, given, comm, stream);
}
