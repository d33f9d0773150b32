/* A communicator's state on the rank's side: what it has been asked to do, and how far that has got. */
#ifndef ALLCHECK_NCCL_COMM_H
#define ALLCHECK_NCCL_COMM_H

#include <pthread.h>

#include "api.h"
#include "config.h"

/* What a communicator has been asked to do, and has not been seen to finish. */
enum activity { IDLE, FORMING, LAUNCHING, SPLITTING, SUSPENDING, REVOKING, FINALIZING };

/* It is never freed, so that a use after destroy reaches the hub, which names it. */
struct ncclComm {
    uint64_t magic;
    /* The hub's. It is 0 until the group that holds the init has ended, and for ever if that group failed. */
    int64_t handle;
    int gpu;
    /* Both are 0 until the communicator has formed. */
    int rank, size;
    bool blocking;
    /* Its config. */
    struct settings settings;
    bool finalize_called;
    /* Another thread may set these while this one is in a call. The revoker is set before is_revoked. */
    bool is_aborted, is_revoked;
    pthread_t revoker;
    /* The thread that has claimed it, or 0, and where. */
    pthread_t claimant;
    site claimed_at;
    /* Any thread may poll, and one at a time does. */
    pthread_mutex_t poll_mutex;
    enum activity activity;
    /* This becomes the activity when the thread's group ends, unless the group has failed. */
    enum activity queued;
    /* The failure of a group that held a communicator which does not block. It is the async state, and the result of every later call. */
    ncclResult_t error;

    /* For FORMING. */
    struct {
        struct connect_request request;
        site where;
        /* Where the caller holds this communicator. */
        ncclComm_t *output;
    } init;

    /* For SUSPENDING. A group's suspend runs before its resume. */
    struct {
        bool wants_suspend, wants_resume, is_suspended;
        site where;
    } suspend;

    /* The communicator whose resources it uses, which may be itself. That one counts all that do and have not been released. */
    struct ncclComm *owner;
    _Atomic int users;
    /* In an owner: the last thread to abort any of those, or 0. */
    pthread_t aborter;
    /* The communicator whose split or shrink makes it, if any. */
    struct ncclComm *parent;

    /* For SPLITTING. It is a shrink if it excludes any rank. */
    struct {
        int color, key;
        struct shrink_request shrink;
        site where;
        struct ncclComm *child;
        /* Where the caller wants the child, and whether it has been put there. */
        ncclComm_t *output;
        bool is_stored;
    } split;

    /* All are in one list, or a program built with LeakSanitizer would fail for them. */
    struct ncclComm *previous;
};

/* Returns an idle communicator of which the hub knows nothing yet. */
HIDDEN struct ncclComm *comm_new(int gpu, struct settings settings);

/* Returns whether comm_new made it, and reports it otherwise. */
HIDDEN bool comm_is_valid(const struct ncclComm *comm, const char *function, site where);
/* Returns ncclSuccess if the communicator can take a call. It reports one that is not valid, has not formed, or is still busy. */
HIDDEN ncclResult_t comm_check_ready(const struct ncclComm *comm, const char *function, site where);
/* The same for a collective or a transfer, which is also refused if the communicator was revoked or another thread has claimed it. */
HIDDEN ncclResult_t comm_check_callable(const struct ncclComm *comm, const char *function, site where);

/* A thread claims a communicator while its group holds that. NCCL's guide lets no other thread make a call on it meanwhile. */
HIDDEN void comm_claim(struct ncclComm *comm, site where);
HIDDEN void comm_unclaim(struct ncclComm *comm);

/* Starts the queued activity, if there is one. */
HIDDEN ncclResult_t comm_start(struct ncclComm *comm);
/* Finishes the activity, and returns how it ended. With MODE_POLL it may return ncclInProgress instead. */
HIDDEN ncclResult_t comm_finish(struct ncclComm *comm, enum mode mode, site where);
/* Asks the hub whether the communicator has formed and is still sound. The first success sets its rank and size. */
HIDDEN enum status comm_await(struct ncclComm *comm, enum mode mode, site where);

/* Puts the child of a split or a shrink that is over, or NULL if there is none, where the caller wants it. */
HIDDEN void comm_store_child(struct ncclComm *parent);

/* Returns a hash of the bytes, which is 0 if there are none. */
HIDDEN int64_t hash_of(const void *bytes, size_t size);

#endif
