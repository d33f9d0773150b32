#include "group.h"

#include <pthread.h>
#include <stdlib.h>

#include "../client/tests.h"

static __thread struct group group;

/* What the thread has between an ncclGroupStart and its end. */
static __thread struct {
    int depth;
    /* Where the outermost start was, and in which test of a suite. */
    site where;
    struct test test;
    /* The hub has been told of so many of the calls, though they are not launched. */
    size_t held_count;
} opening;

/* Returns the array with room for one more item. Its room doubles whenever its count is a power of two. */
static void *with_room(void *array, size_t count, size_t item_size) {
    bool may_be_full = (count & (count - 1)) == 0;
    if (!may_be_full) return array;
    void *larger = realloc(array, (2 * count + 1) * item_size);
    if (larger == NULL) abort();
    return larger;
}

static void empty_group(void) {
    for (size_t i = 0; i < group.options_count; i++) free(group.options[i].terms);
    for (size_t i = 0; i < group.comm_count; i++) comm_unclaim(group.comms[i]);
    free(group.calls);
    free(group.options);
    free(group.windows);
    free(group.comms);
    group = (struct group){0};
}

static ncclResult_t launch(site where) {
    ncclResult_t result = launch_group(&group, where);
    empty_group();
    return result;
}

/* The hub hears of an open group only if the thread does something else meanwhile, which may be to read a result too early. */
static void hold_calls(void) {
    size_t first = opening.held_count;
    opening.held_count = group.call_count;
    ASK(hold_calls, NULL, .calls = group.calls + first, .calls_length = group.call_count - first);
}

static void drop_held_calls(void) {
    acmock_before_next_request(NULL);
    if (opening.held_count > 0) ASK(drop_held_calls, NULL);
    opening.held_count = 0;
}

/* A test that fails between a start and its end leaves the group open, which must not swallow the next test's calls. */
static void end_group_of_other_test(void) {
    if (opening.depth == 0 || opening.test.id == 0 || opening.test.id == acmock_test_id()) return;
    drop_held_calls();
    for (size_t i = 0; i < group.comm_count; i++) group.comms[i]->queued = IDLE;
    empty_group();
    opening.depth = 0;
    acmock_report_in(opening.test.name, opening.where, "ncclGroupStart: the test ended with the group still open");
}

bool group_admits(bool blocking, const char *function, site where) {
    end_group_of_other_test();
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
    end_group_of_other_test();
    if (comm != NULL && !is_in_group(comm)) {
        group.comms = with_room(group.comms, group.comm_count, sizeof *group.comms);
        group.comms[group.comm_count++] = comm;
        comm_claim(comm, where);
    }
    if (call != NULL) {
        group.calls = with_room(group.calls, group.call_count, sizeof *group.calls);
        group.calls[group.call_count++] = *call;
        if (opening.depth > 0) acmock_before_next_request(hold_calls);
    }
    return opening.depth > 0 ? ncclSuccess : launch(where);
}

void group_add_options(struct call_options options) {
    end_group_of_other_test();
    group.options = with_room(group.options, group.options_count, sizeof *group.options);
    group.options[group.options_count++] = options;
}

ncclResult_t group_add_window(struct ncclComm *comm, struct queued_window window) {
    end_group_of_other_test();
    group.windows = with_room(group.windows, group.window_count, sizeof *group.windows);
    group.windows[group.window_count++] = window;
    return group_add(comm, NULL, window.where);
}

ncclResult_t group_fail(ncclResult_t result) {
    end_group_of_other_test();
    if (opening.depth > 0 && result != ncclSuccess) group.failure = result;
    return result;
}

/* Its destructor runs at the end of each thread that has started a group. */
static pthread_key_t thread_end;

static void check_group_ended(void *value UNUSED) {
    acmock_before_next_request(NULL);
    bool has_calls_pending = opening.depth > 0 && group.call_count > 0 && group.failure == ncclSuccess;
    if (has_calls_pending && ASK(drop_held_calls, NULL).result.number == 0)
        acmock_report_in(opening.test.name, group.calls[0].site, "exited with calls pending: no ncclGroupEnd followed this one");
    empty_group();
}

static void forget_group_in_child(void) {
    opening.depth = 0;
    opening.held_count = 0;
    group = (struct group){0};
    acmock_before_next_request(NULL);
}

__attribute__((constructor)) static void watch_threads(void) {
    pthread_key_create(&thread_end, check_group_ended);
    pthread_atfork(NULL, NULL, forget_group_in_child);
}

__attribute__((destructor)) static void check_at_exit(void) { check_group_ended(NULL); }

static void start_at(site where) {
    end_group_of_other_test();
    if (opening.depth == 0) {
        pthread_setspecific(thread_end, &group);
        opening.where = where;
        acmock_running_test(&opening.test);
    }
    opening.depth++;
}

void group_start(void) { start_at(NULL); }

ncclResult_t group_end(site where) {
    end_group_of_other_test();
    if (opening.depth == 0) {
        acmock_refuse(where, "ncclGroupEnd: this thread has no open group");
        return ncclInvalidUsage;
    }
    opening.depth--;
    if (opening.depth > 0) return ncclSuccess;
    drop_held_calls();
    return launch(where);
}

bool group_is_about_to_launch(void) { return opening.depth == 1 && group.failure == ncclSuccess; }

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
    start_at(CALLER);
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void) { return group_end(CALLER); }
