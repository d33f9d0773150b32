/* Collectives and transfers. */
#include "call.h"

ncclResult_t ncclAllReduce(const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
    struct arguments given = {.kind = KIND_ALL_REDUCE, .send = send, .recv = recv, .count = count, .type = type, .op = op};
    return call_issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclReduceScatter(const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream) {
    struct arguments given = {.kind = KIND_REDUCE_SCATTER, .send = send, .recv = recv, .count = count, .type = type, .op = op};
    return call_issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclReduce(const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, int root, ncclComm_t comm,
                        cudaStream_t stream) {
    struct arguments given = {.kind = KIND_REDUCE, .send = send, .recv = recv, .count = count, .type = type, .op = op, .root = root};
    return call_issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclBroadcast(const void *send, void *recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) {
    struct arguments given = {.kind = KIND_BROADCAST, .send = send, .recv = recv, .count = count, .type = type, .root = root};
    return call_issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclBcast(void *buffer, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) {
    struct arguments given = {.kind = KIND_BROADCAST, .send = buffer, .recv = buffer, .count = count, .type = type, .root = root};
    return call_issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclAllGather(const void *send, void *recv, size_t count, ncclDataType_t type, ncclComm_t comm, cudaStream_t stream) {
    struct arguments given = {.kind = KIND_ALL_GATHER, .send = send, .recv = recv, .count = count, .type = type};
    return call_issue(__func__, CALLER, given, comm, stream);
}

#ifdef RCCL
#define ncclAlltoAll ncclAllToAll
#endif

ncclResult_t ncclAlltoAll(const void *send, void *recv, size_t count, ncclDataType_t type, ncclComm_t comm, cudaStream_t stream) {
    struct arguments given = {.kind = KIND_ALL_TO_ALL, .send = send, .recv = recv, .count = count, .type = type};
    return call_issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclGather(const void *send, void *recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) {
    struct arguments given = {.kind = KIND_GATHER, .send = send, .recv = recv, .count = count, .type = type, .root = root};
    return call_issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclScatter(const void *send, void *recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) {
    struct arguments given = {.kind = KIND_SCATTER, .send = send, .recv = recv, .count = count, .type = type, .root = root};
    return call_issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclSend(const void *send, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream) {
    struct arguments given = {.kind = KIND_SEND, .send = send, .count = count, .type = type, .peer = peer};
    return call_issue(__func__, CALLER, given, comm, stream);
}

ncclResult_t ncclRecv(void *recv, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream) {
    struct arguments given = {.kind = KIND_RECV, .recv = recv, .count = count, .type = type, .peer = peer};
    return call_issue(__func__, CALLER, given, comm, stream);
}
