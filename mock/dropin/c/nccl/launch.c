#include "launch.h"

#include "child.h"
#include "errors.h"
#include "group_rules.h"

static ncclResult_t register_windows(const struct group *group) {
    for (size_t i = 0; i < group->window_count; i++) {
        struct queued_window *window = &group->windows[i];
        struct reply reply = acmock_ask(register_window_request(&window->request), window->where);
        /* It is the driver that refuses memory of the wrong kind. */
        if (reply.status == STATUS_MISUSE) return ncclUnhandledCudaError;
        if (reply.status != STATUS_OK) return nccl_result(reply.status);
        *window->output = (ncclWindow_t)(uintptr_t)reply.result.handle;
    }
    return ncclSuccess;
}

/* As NCCL does before CUDA 12.3, this records each event just before the launch. It says nothing of the call's end. */
static ncclResult_t record_launch_events(const struct group *group) {
    for (size_t i = 0; i < group->options_count; i++) {
        const struct call_options *options = &group->options[i];
        if (options->launch_event == NULL) continue;
        int64_t event = (intptr_t)options->launch_event;
        enum status status = ASK(check_launch_event, options->where, .event = event).status;
        if (status == STATUS_OK) status = ASK(record_event, options->where, .event = event, .stream = options->stream).status;
        if (status != STATUS_OK) return ncclUnhandledCudaError;
    }
    return ncclSuccess;
}

/* Hands the hub the group's inits, splits, windows and calls. */
static ncclResult_t submit_group(const struct group *group, bool blocking) {
    for (size_t i = 0; i < group->comm_count; i++)
        if (!init_is_apart_from_calls(group->comms[i], group->calls, group->call_count)) return ncclInvalidUsage;
    for (size_t i = 0; i < group->comm_count; i++) {
        ncclResult_t result = comm_start(group->comms[i]);
        if (result != ncclSuccess) return result;
    }
    ncclResult_t result = register_windows(group);
    if (result != ncclSuccess || group->call_count == 0) return result;
    for (size_t i = 0; i < group->comm_count; i++)
        if (!transfers_to_self_are_paired(group->comms[i], group->calls, group->call_count)) return ncclInvalidUsage;
    if (!options_suit_one_group(group->options, group->options_count)) return ncclInvalidUsage;
    result = record_launch_events(group);
    if (result != ncclSuccess) return result;
    struct enqueue_request enqueue = {.may_block = blocking, .in_progress = !blocking, .calls = group->calls, .calls_length = group->call_count};
    return nccl_result(acmock_enqueue(enqueue));
}

/* Waits for the other ranks to register the group's windows. After a failure, it leaves the program none. */
static ncclResult_t await_windows(const struct group *group, ncclResult_t result) {
    for (size_t i = 0; i < group->window_count; i++) {
        struct queued_window *window = &group->windows[i];
        struct await_launch_request request = {.comm = window->request.comm, .mode = acmock_blocking()};
        if (result == ncclSuccess) result = nccl_result(acmock_ask(await_launch_request(&request), window->where).status);
        if (result != ncclSuccess) *window->output = NULL;
    }
    return result;
}

/* Finishes the activities of communicators that block. Returns the first failure, which may be the result of submitting them. */
static ncclResult_t await_group(const struct group *group, ncclResult_t result, site where) {
    for (size_t i = 0; i < group->comm_count; i++) {
        if (group->comms[i]->activity == IDLE) continue;
        /* After a failure, the ranks that it waits for may never come. */
        enum mode mode = result == ncclSuccess ? acmock_blocking() : MODE_POLL;
        ncclResult_t finished = comm_finish(group->comms[i], mode, where);
        if (result == ncclSuccess) result = finished;
    }
    return await_windows(group, result);
}

/* Leaves the result for ncclCommGetAsyncError. NCCL launches in a thread of its own, so only an earlier call's failure is returned. */
static ncclResult_t detach_group(const struct group *group, ncclResult_t result) {
    for (size_t i = 0; i < group->comm_count; i++) {
        struct ncclComm *comm = group->comms[i];
        pthread_mutex_lock(&comm->poll_mutex);
        if (result != ncclSuccess) comm->error = result;
        else if (comm->activity == IDLE) comm->activity = LAUNCHING;
        else if (comm->activity == SPLITTING) child_store_when_ready(comm);
        pthread_mutex_unlock(&comm->poll_mutex);
    }
    return group->failure != ncclSuccess ? group->failure : ncclInProgress;
}

ncclResult_t launch_group(const struct group *group, site where) {
    bool blocking = group->comm_count == 0 || group->comms[0]->blocking;
    ncclResult_t result = group->failure;
    if (result == ncclSuccess) result = submit_group(group, blocking);
    /* What a failure has kept from starting is dropped. */
    for (size_t i = 0; i < group->comm_count; i++) group->comms[i]->queued = IDLE;
    return blocking ? await_group(group, result, where) : detach_group(group, result);
}
