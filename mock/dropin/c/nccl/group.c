#include "group.h"

#include <pthread.h>
#include <stdlib.h>

#include "errors.h"
#include "group_rules.h"

static __thread struct {
    int depth;
    ncclResult_t failure;
    struct call *calls;
    size_t call_count;
    /* The hub has been told of so many of the calls, though they are not launched. */
    size_t held_count;
    /* One for each call that has a config. */
    struct call_options *options;
    size_t options_count;
    struct queued_window *windows;
    size_t window_count;
    /* Each communicator that has something to launch, or a queued activity. */
    struct ncclComm **comms;
    size_t comm_count;
} group;

/* Returns the array with room for one more item. Its room doubles whenever its count is a power of two. */
static void *with_room(void *array, size_t count, size_t item_size) {
    bool may_be_full = (count & (count - 1)) == 0;
    if (!may_be_full) return array;
    void *larger = realloc(array, (2 * count + 1) * item_size);
    if (larger == NULL) abort();
    return larger;
}

static void empty_group(void) {
    group.failure = ncclSuccess;
    free(group.calls);
    group.calls = NULL;
    group.call_count = 0;
    for (size_t i = 0; i < group.options_count; i++) free(group.options[i].terms);
    free(group.options);
    group.options = NULL;
    group.options_count = 0;
    free(group.windows);
    group.windows = NULL;
    group.window_count = 0;
    for (size_t i = 0; i < group.comm_count; i++) comm_unclaim(group.comms[i]);
    free(group.comms);
    group.comms = NULL;
    group.comm_count = 0;
}

/* The hub hears of an open group only if the thread does something else meanwhile, which may be to read a result too early. */
static void hold_calls(void) {
    size_t first = group.held_count;
    group.held_count = group.call_count;
    ASK(hold_calls, NULL, .calls = group.calls + first, .calls_length = group.call_count - first);
}

static void drop_held_calls(void) {
    acmock_before_next_request(NULL);
    if (group.held_count > 0) ASK(drop_held_calls, NULL);
    group.held_count = 0;
}

static ncclResult_t register_windows(void) {
    for (size_t i = 0; i < group.window_count; i++) {
        struct queued_window *window = &group.windows[i];
        struct reply reply = acmock_ask(register_window_request(&window->request), window->where);
        /* It is the driver that refuses memory of the wrong kind. */
        if (reply.status == STATUS_MISUSE) return ncclUnhandledCudaError;
        if (reply.status != STATUS_OK) return nccl_result(reply.status);
        *window->output = (ncclWindow_t)(uintptr_t)reply.result.handle;
    }
    return ncclSuccess;
}

/* As NCCL does before CUDA 12.3, this records each event just before the launch. It says nothing of the call's end. */
static ncclResult_t record_launch_events(void) {
    for (size_t i = 0; i < group.options_count; i++) {
        const struct call_options *options = &group.options[i];
        if (options->launch_event == NULL) continue;
        int64_t event = (intptr_t)options->launch_event;
        enum status status = ASK(check_launch_event, options->where, .event = event).status;
        if (status == STATUS_OK) status = ASK(record_event, options->where, .event = event, .stream = options->stream).status;
        if (status != STATUS_OK) return ncclUnhandledCudaError;
    }
    return ncclSuccess;
}

/* Hands the hub the group's inits, splits, windows and calls. */
static ncclResult_t submit_group(bool blocking) {
    for (size_t i = 0; i < group.comm_count; i++)
        if (!init_is_apart_from_calls(group.comms[i], group.calls, group.call_count)) return ncclInvalidUsage;
    for (size_t i = 0; i < group.comm_count; i++) {
        ncclResult_t result = comm_start(group.comms[i]);
        if (result != ncclSuccess) return result;
    }
    ncclResult_t result = register_windows();
    if (result != ncclSuccess || group.call_count == 0) return result;
    for (size_t i = 0; i < group.comm_count; i++)
        if (!transfers_to_self_are_paired(group.comms[i], group.calls, group.call_count)) return ncclInvalidUsage;
    if (!options_suit_one_group(group.options, group.options_count)) return ncclInvalidUsage;
    result = record_launch_events();
    if (result != ncclSuccess) return result;
    struct enqueue_request enqueue = {.may_block = blocking, .in_progress = !blocking, .calls = group.calls, .calls_length = group.call_count};
    return nccl_result(acmock_ask(enqueue_request(&enqueue), NULL).status);
}

/* Waits for the other ranks to register the group's windows. After a failure, it leaves the program none. */
static ncclResult_t await_windows(ncclResult_t result) {
    for (size_t i = 0; i < group.window_count; i++) {
        struct queued_window *window = &group.windows[i];
        if (result == ncclSuccess) result = nccl_result(ASK(await_launch, window->where, .comm = window->request.comm, .mode = acmock_blocking()).status);
        if (result != ncclSuccess) *window->output = NULL;
    }
    return result;
}

/* Finishes the activities of communicators that block. Returns the first failure, which may be the result of submitting them. */
static ncclResult_t await_group(ncclResult_t result, site where) {
    for (size_t i = 0; i < group.comm_count; i++) {
        if (group.comms[i]->activity == IDLE) continue;
        /* After a failure, the ranks that it waits for may never come. */
        enum mode mode = result == ncclSuccess ? acmock_blocking() : MODE_POLL;
        ncclResult_t finished = comm_finish(group.comms[i], mode, where);
        if (result == ncclSuccess) result = finished;
    }
    return await_windows(result);
}

/* Leaves the result for ncclCommGetAsyncError. NCCL launches in a thread of its own, so only an earlier call's failure is returned. */
static ncclResult_t detach_group(ncclResult_t result) {
    for (size_t i = 0; i < group.comm_count; i++) {
        struct ncclComm *comm = group.comms[i];
        if (result != ncclSuccess) comm->error = result;
        else if (comm->activity == IDLE) comm->activity = LAUNCHING;
    }
    return group.failure != ncclSuccess ? group.failure : ncclInProgress;
}

static ncclResult_t launch(site where) {
    bool blocking = group.comm_count == 0 || group.comms[0]->blocking;
    ncclResult_t result = group.failure;
    if (result == ncclSuccess) result = submit_group(blocking);
    /* What a failure has kept from starting is dropped. */
    for (size_t i = 0; i < group.comm_count; i++) group.comms[i]->queued = IDLE;
    result = blocking ? await_group(result, where) : detach_group(result);
    empty_group();
    return result;
}

bool group_admits(bool blocking, const char *function, site where) {
    if (group.comm_count == 0 || group.comms[0]->blocking == blocking) return true;
    acmock_report(where, "%s: a group cannot hold both blocking and non-blocking communicators", function);
    return false;
}

static bool is_in_group(const struct ncclComm *comm) {
    for (size_t i = 0; i < group.comm_count; i++)
        if (group.comms[i] == comm) return true;
    return false;
}

ncclResult_t group_add(struct ncclComm *comm, const struct call *call, site where) {
    if (comm != NULL && !is_in_group(comm)) {
        group.comms = with_room(group.comms, group.comm_count, sizeof *group.comms);
        group.comms[group.comm_count++] = comm;
        comm_claim(comm, where);
    }
    if (call != NULL) {
        group.calls = with_room(group.calls, group.call_count, sizeof *group.calls);
        group.calls[group.call_count++] = *call;
        if (group.depth > 0) acmock_before_next_request(hold_calls);
    }
    return group.depth > 0 ? ncclSuccess : launch(where);
}

void group_add_options(struct call_options options) {
    group.options = with_room(group.options, group.options_count, sizeof *group.options);
    group.options[group.options_count++] = options;
}

ncclResult_t group_add_window(struct ncclComm *comm, struct queued_window window) {
    group.windows = with_room(group.windows, group.window_count, sizeof *group.windows);
    group.windows[group.window_count++] = window;
    return group_add(comm, NULL, window.where);
}

ncclResult_t group_fail(ncclResult_t result) {
    if (group.depth > 0 && result != ncclSuccess) group.failure = result;
    return result;
}

ncclResult_t group_fail_call(struct ncclComm *comm, ncclResult_t result) {
    if (!comm->blocking) comm->error = result;
    return group_fail(result);
}

/* Its destructor runs at the end of each thread that has started a group. */
static pthread_key_t thread_end;

static void check_group_ended(void *value UNUSED) {
    acmock_before_next_request(NULL);
    bool has_calls_pending = group.depth > 0 && group.call_count > 0 && group.failure == ncclSuccess;
    if (has_calls_pending && ASK(drop_held_calls, NULL).result.number == 0)
        acmock_report(group.calls[0].site, "exited with calls pending: no ncclGroupEnd followed this one");
    empty_group();
}

static void forget_group_in_child(void) {
    group.depth = 0;
    group.call_count = 0;
    group.held_count = 0;
    group.window_count = 0;
    group.comm_count = 0;
    acmock_before_next_request(NULL);
}

__attribute__((constructor)) static void watch_threads(void) {
    pthread_key_create(&thread_end, check_group_ended);
    pthread_atfork(NULL, NULL, forget_group_in_child);
}

__attribute__((destructor)) static void check_at_exit(void) { check_group_ended(NULL); }

void group_start(void) {
    if (group.depth == 0) pthread_setspecific(thread_end, &group);
    group.depth++;
}

ncclResult_t group_end(site where) {
    if (group.depth == 0) {
        acmock_report(where, "ncclGroupEnd: this thread has no open group");
        return ncclInvalidUsage;
    }
    group.depth--;
    if (group.depth > 0) return ncclSuccess;
    drop_held_calls();
    return launch(where);
}

bool group_is_about_to_launch(void) { return group.depth == 1 && group.failure == ncclSuccess; }

static const struct ncclComm *comm_in_group(int64_t handle) {
    for (size_t i = 0; i < group.comm_count; i++)
        if (group.comms[i]->handle == handle) return group.comms[i];
    return NULL;
}

void group_withdraw_launches(void (*visit)(const struct ncclComm *, const struct call *, void *), void *argument) {
    if (group.comm_count == 0 || !group.comms[0]->blocking) return;
    drop_held_calls();
    size_t kept = 0;
    for (size_t i = 0; i < group.call_count; i++) {
        const struct ncclComm *comm = comm_in_group(group.calls[i].comm);
        if (comm != NULL && needs_launch(comm, &group.calls[i])) visit(comm, &group.calls[i], argument);
        else group.calls[kept++] = group.calls[i];
    }
    group.call_count = kept;
}

ncclResult_t ncclGroupStart(void) {
    group_start();
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void) { return group_end(CALLER); }
