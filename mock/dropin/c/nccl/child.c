#include "child.h"

#include <unistd.h>

#include "../client/threads.h"

#define POLL_MICROSECONDS 2000

/* Returns whether the child is still to come. A failure is left for the program's own poll to find. */
static bool poll_for(struct ncclComm *child) {
    struct ncclComm *parent = child->parent;
    pthread_mutex_lock(&parent->poll_mutex);
    bool is_awaited = parent->activity == SPLITTING && parent->split.child == child;
    enum status status = is_awaited ? comm_await(child, MODE_POLL, parent->split.where) : STATUS_OK;
    if (is_awaited && status == STATUS_OK) comm_store_child(parent);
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
