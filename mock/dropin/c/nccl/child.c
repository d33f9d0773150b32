#include "child.h"

#include <unistd.h>

#include "../client/threads.h"

#define POLL_MICROSECONDS 2000

static void store(struct ncclComm *parent) {
    struct ncclComm *child = parent->split.child;
    parent->split.is_stored = true;
    __atomic_store_n(parent->split.output, child->size > 0 ? child : NULL, __ATOMIC_RELEASE);
}

enum status child_finish(struct ncclComm *parent, enum mode mode, site where) {
    if (parent->split.is_stored) return STATUS_OK; /* the program may have destroyed it since */
    struct ncclComm *child = parent->split.child;
    enum status status = comm_await(child, mode, where);
    if (status == STATUS_NOT_READY) return status;
    if (status != STATUS_OK && !__atomic_load_n(&parent->is_aborted, __ATOMIC_ACQUIRE)) ASK(abort_comm, where, .comm = child->handle);
    store(parent);
    return status;
}

/* Returns whether the child is still to come. A failure is left for the program's own poll to find. */
static bool poll_for(struct ncclComm *child) {
    struct ncclComm *parent = child->parent;
    pthread_mutex_lock(&parent->poll_mutex);
    bool is_awaited = parent->activity == SPLITTING && parent->split.child == child;
    enum status status = is_awaited ? comm_await(child, MODE_POLL, parent->split.where) : STATUS_OK;
    if (is_awaited && status == STATUS_OK) store(parent);
    pthread_mutex_unlock(&parent->poll_mutex);
    return status == STATUS_NOT_READY;
}

static void *await_child(void *child) {
    do usleep(POLL_MICROSECONDS);
    while (poll_for(child));
    return NULL;
}

void child_store_when_ready(struct ncclComm *parent) {
    /* If there is no thread to be had, a poll still stores it. */
    if (parent->split.color != NCCL_SPLIT_NOCOLOR) acmock_start_thread(await_child, parent->split.child);
}
