/* Memory and its registration. A registration speeds nothing up here. The hub checks it, and its handle is the hub's. */
#include <stdlib.h>

#include "errors.h"
#include "group.h"

ncclResult_t ncclMemAlloc(void **pointer, size_t size) {
    if (pointer == NULL || size == 0) return ncclSuccess;
    int gpu = acmock_current_or_first();
    if (gpu < 0) return ncclUnhandledCudaError;
    acmock_start_runtime();
    return nccl_result(acmock_alloc_for_nccl(gpu, size, pointer, CALLER));
}

ncclResult_t ncclMemFree(void *pointer) {
    if (pointer == NULL) return ncclSuccess;
    enum status status = acmock_release(pointer, MEMORY_OF_NCCL, CALLER);
    /* NCCL passes the pointer to the driver, which refuses any other. */
    return status == STATUS_INVALID ? ncclUnhandledCudaError : nccl_result(status);
}

/* Returns whether one of NCCL's variables, which is on by default, has been set to 0. */
static bool is_turned_off(const char *variable) {
    const char *text = getenv(variable);
    return text != NULL && strcmp(text, "0") == 0;
}

/* NCCL registers and deregisters even while a communicator is busy. */
static ncclResult_t check_formed(const struct ncclComm *comm, const char *function, site where) {
    if (!comm_is_valid(comm, function, where)) return ncclInvalidArgument;
    return comm->size > 0 ? ncclSuccess : comm_check_ready(comm, function, where);
}

static struct range range_of(const void *buffer, size_t size) {
    struct range range = acmock_locate(buffer);
    range.size = (int64_t)size;
    return range;
}

static bool is_known_to_driver(const void *buffer, const char *function, site where) {
    if (acmock_location(buffer) != LOCATION_PAGEABLE) return true;
    acmock_refuse(where, "%s: the buffer is not device or pinned memory", function);
    return false;
}

ncclResult_t ncclCommRegister(const ncclComm_t comm, void *buffer, size_t size, void **handle) {
    site where = CALLER;
    ncclResult_t result = check_formed(comm, __func__, where);
    if (result != ncclSuccess) return result;
    if (!is_given(handle, "the pointer for the handle", __func__, where)) return ncclInvalidArgument;
    *handle = NULL;
    if (is_turned_off("NCCL_LOCAL_REGISTER")) return ncclSuccess;
    if (!is_known_to_driver(buffer, __func__, where)) return ncclUnhandledCudaError;
    if (acmock_location(buffer) == LOCATION_HOST) return ncclSuccess; /* NCCL skips pinned memory */
    struct reply reply = ASK(register, where, .comm = comm->handle, .memory = range_of(buffer, size));
    *handle = (void *)(uintptr_t)reply.result.handle;
    return nccl_result(reply.status);
}

static bool is_valid_window(const void *buffer, size_t size, int flags, const char *function, site where) {
    if (buffer == NULL || size == 0) {
        acmock_refuse(where, "%s: the %s", function, buffer == NULL ? "buffer is NULL" : "size is 0");
        return false;
    }
    if ((flags & NCCL_WIN_COLL_SYMMETRIC) != 0 && (flags & NCCL_WIN_GIN_ONLY) != 0) {
        acmock_refuse(where, "%s: NCCL_WIN_COLL_SYMMETRIC cannot be combined with NCCL_WIN_GIN_ONLY", function);
        return false;
    }
    if ((flags & NCCL_WIN_CFT_COUNTED) != 0) {
        acmock_refuse(where, "%s: the mock's GPUs, like an H100, cannot serve NCCL_WIN_CFT_COUNTED", function);
        return false;
    }
    return true;
}

/* NCCL looks a window up in a table of its own, and takes a miss for an internal error. */
static ncclResult_t window_result(enum status status) { return status == STATUS_INVALID ? ncclInternalError : nccl_result(status); }

ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void *buffer, size_t size, ncclWindow_t *window, int flags) {
    site where = CALLER;
    if (!comm_is_valid(comm, __func__, where)) return ncclInvalidArgument;
    if (!is_given(window, "the pointer for the window", __func__, where)) return ncclInvalidArgument;
    *window = NULL;
    if (!is_valid_window(buffer, size, flags, __func__, where)) return ncclInvalidArgument;
    if (is_turned_off("NCCL_WIN_ENABLE")) return ncclSuccess;
    ncclResult_t result = comm_check_ready(comm, __func__, where);
    if (result != ncclSuccess) return group_fail(result);
    if (!is_known_to_driver(buffer, __func__, where)) return group_fail(ncclUnhandledCudaError);
    if (!group_admits(comm->blocking, __func__, where)) return group_fail(ncclInvalidArgument);
    struct register_window_request request = {
        .comm = comm->handle,
        .memory = range_of(buffer, size),
        .address = (intptr_t)buffer,
        .symmetric = (flags & NCCL_WIN_COLL_SYMMETRIC) != 0,
        .refuses_puts = (flags & NCCL_WIN_GIN_ONLY) != 0,
    };
    return success_if_in_progress(group_add_window(comm, (struct queued_window){.request = request, .where = where, .output = window}));
}

ncclResult_t ncclWinGetUserPtr(ncclComm_t comm, ncclWindow_t window, void **pointer) {
    site where = CALLER;
    ncclResult_t result = check_formed(comm, __func__, where);
    if (result != ncclSuccess) return result;
    if (!is_given(pointer, "the pointer for the answer", __func__, where)) return ncclInvalidArgument;
    *pointer = NULL;
    if (is_turned_off("NCCL_WIN_ENABLE")) return ncclSuccess;
    if (!is_given(window, "the window", __func__, where)) return ncclInvalidArgument;
    struct reply reply = ASK(window_address, where, .comm = comm->handle, .window = (intptr_t)window);
    *pointer = (void *)(intptr_t)reply.result.number;
    return window_result(reply.status);
}

ncclResult_t ncclCommDeregister(const ncclComm_t comm, void *handle) {
    site where = CALLER;
    ncclResult_t result = check_formed(comm, __func__, where);
    if (result != ncclSuccess || handle == NULL) return result;
    enum status status = ASK(deregister, where, .comm = comm->handle, .registration = (intptr_t)handle).status;
    return status == STATUS_INVALID ? ncclInvalidUsage : nccl_result(status);
}

ncclResult_t ncclCommWindowDeregister(ncclComm_t comm, ncclWindow_t window) {
    site where = CALLER;
    ncclResult_t result = check_formed(comm, __func__, where);
    if (result != ncclSuccess || window == NULL) return result;
    return window_result(ASK(deregister, where, .comm = comm->handle, .registration = (intptr_t)window, .is_window = true).status);
}
