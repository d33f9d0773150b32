/* libnccl.so.2: memory and its registration. */
#include "nccl_private.h"

ncclResult_t ncclMemAlloc(void **pointer, size_t size) {
    if (pointer == NULL || size == 0) return ncclSuccess;
    return acmock_current_or_first() < 0 ? ncclUnhandledCudaError : nccl_result(acmock_alloc(acmock_current_or_first(), size, pointer, CALLER));
}

ncclResult_t ncclMemFree(void *pointer) { return nccl_result(acmock_free(pointer, CALLER)); }

/* A registration speeds nothing up here. The hub checks it, and its handle is the hub's. */
static ncclResult_t enrol(const char *function, site where, enum op op, ncclComm_t comm, void *buffer, size_t size, void **handle) {
    ncclResult_t result = nccl_check_ready(comm, function, where);
    if (result != ncclSuccess) return group_fail(result);
    if (!nccl_given(handle, function, where)) return group_fail(ncclInvalidArgument);
    *handle = NULL;
    if (size == 0 && op == OP_REGISTER) return ncclSuccess;
    struct range range = acmock_locate(buffer);
    struct reply reply = ASK(op, where, comm->handle, range.buffer, range.offset, (int64_t)size);
    *handle = (void *)(uintptr_t)reply.values[0];
    return group_fail(nccl_result(reply.status));
}

static ncclResult_t withdraw(const char *function, site where, ncclComm_t comm, void *handle) {
    ncclResult_t result = nccl_check_ready(comm, function, where);
    if (result != ncclSuccess) return result;
    return handle == NULL ? ncclSuccess : nccl_result(ASK(OP_DEREGISTER, where, comm->handle, (intptr_t)handle).status);
}

ncclResult_t ncclCommRegister(const ncclComm_t comm, void *buffer, size_t size, void **handle) {
    return enrol(__func__, CALLER, OP_REGISTER, comm, buffer, size, handle);
}

ncclResult_t ncclCommDeregister(const ncclComm_t comm, void *handle) { return withdraw(__func__, CALLER, comm, handle); }

ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void *buffer, size_t size, ncclWindow_t *window, int flags UNUSED) {
    return enrol(__func__, CALLER, OP_REGISTER_WINDOW, comm, buffer, size, (void **)window);
}

ncclResult_t ncclCommWindowDeregister(ncclComm_t comm, ncclWindow_t window) { return withdraw(__func__, CALLER, comm, window); }
