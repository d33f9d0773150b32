/* Memory and its registration. A registration speeds nothing up here. The hub checks it, and its handle is the hub's. */
#include "errors.h"
#include "group.h"

ncclResult_t ncclMemAlloc(void **pointer, size_t size) {
    if (pointer == NULL || size == 0) return ncclSuccess;
    int gpu = acmock_current_or_first();
    if (gpu < 0) return ncclUnhandledCudaError;
    return nccl_result(acmock_alloc(gpu, size, pointer, CALLER));
}

ncclResult_t ncclMemFree(void *pointer) { return nccl_result(acmock_free(pointer, CALLER)); }

static ncclResult_t check_registration(const struct ncclComm *comm, const void *output, const char *function, site where) {
    ncclResult_t result = comm_check_ready(comm, function, where);
    if (result != ncclSuccess) return result;
    return is_given(output, "the pointer for the handle", function, where) ? ncclSuccess : ncclInvalidArgument;
}

static struct range range_of(const void *buffer, size_t size) {
    struct range range = acmock_locate(buffer);
    range.size = (int64_t)size;
    return range;
}

ncclResult_t ncclCommRegister(const ncclComm_t comm, void *buffer, size_t size, void **handle) {
    site where = CALLER;
    ncclResult_t result = check_registration(comm, handle, __func__, where);
    if (result != ncclSuccess) return group_fail(result);
    *handle = NULL;
    if (size == 0) return ncclSuccess;
    struct reply reply = ASK(register, where, .comm = comm->handle, .memory = range_of(buffer, size));
    *handle = (void *)(uintptr_t)reply.result.handle;
    return group_fail(nccl_result(reply.status));
}

ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void *buffer, size_t size, ncclWindow_t *window, int flags UNUSED) {
    site where = CALLER;
    ncclResult_t result = check_registration(comm, window, __func__, where);
    if (result != ncclSuccess) return group_fail(result);
    struct reply reply = ASK(register_window, where, .comm = comm->handle, .memory = range_of(buffer, size));
    *window = (ncclWindow_t)(uintptr_t)reply.result.handle;
    return group_fail(nccl_result(reply.status));
}

static ncclResult_t deregister(const struct ncclComm *comm, void *handle, const char *function, site where) {
    ncclResult_t result = comm_check_ready(comm, function, where);
    if (result != ncclSuccess || handle == NULL) return result;
    return nccl_result(ASK(deregister, where, .comm = comm->handle, .registration = (intptr_t)handle).status);
}

ncclResult_t ncclCommDeregister(const ncclComm_t comm, void *handle) { return deregister(comm, handle, __func__, CALLER); }

ncclResult_t ncclCommWindowDeregister(ncclComm_t comm, ncclWindow_t window) { return deregister(comm, window, __func__, CALLER); }
