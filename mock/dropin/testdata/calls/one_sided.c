/* Puts and signals, after usage/p2p.rst and api/p2p.rst of NCCL's guide. */
#include "cases.h"

enum { INTS_IN_PAGE = PAGE / sizeof(int) };

/* Its first page has this rank's ramp, and the page after that is for rank 0's, and so on. */
static struct window open_mailbox(const struct rank *r) {
    struct window window = open_window(r->comm, NCCL_WIN_COLL_SYMMETRIC);
    ramp(window.data, COUNT, r->number);
    return window;
}

static int *page_from(struct window window, int peer) { return window.data + (1 + peer) * INTS_IN_PAGE; }

static ncclResult_t put(const struct rank *r, struct window window, int peer) {
    return ncclPutSignal(window.data, COUNT, ncclInt, peer, window.handle, (1 + r->number) * PAGE, 0, 0, 0, r->comm, r->stream);
}

static ncclResult_t wait_for(const struct rank *r, int peer, int times) {
    return ncclWaitSignal(1, &(ncclWaitSignalDesc_t){.opCnt = times, .peer = peer}, r->comm, r->stream);
}

static void close_mailbox(const struct rank *r, struct window window) {
    CHECK(cudaStreamSynchronize(r->stream));
    close_window(r->comm, window);
}

/* want: ^deadlock: none of these calls can complete\n +rank 0 +wait-signal\(1 from 1\) at one_sided.c:\d+ .* whose put-signal\(int32 x 1000, to 0\) .* is queued */
CASE(ping_pong) {
    struct window window = open_mailbox(r);
    for (int round = 0; round < 3 && r->number < 2; round++) {
        int peer = 1 - r->number;
        bool waits_first = r->number == 0 || r->odd;
        if (waits_first) CHECK(wait_for(r, peer, 1));
        CHECK(put(r, window, peer));
        if (!waits_first) CHECK(wait_for(r, peer, 1));
    }
    if (r->number < 2) expect(r, page_from(window, 1 - r->number), 1 - r->number, 1);
    close_mailbox(r, window);
}

CASE(barrier_and_all_to_all) {
    struct window window = open_mailbox(r);
    ncclWaitSignalDesc_t waits[RANKS];
    for (int peer = 0; peer < RANKS; peer++) waits[peer] = (ncclWaitSignalDesc_t){.opCnt = 1, .peer = peer};
    for (int has_data = 0; has_data < 2; has_data++) {
        CHECK(ncclGroupStart());
        for (int peer = 0; peer < RANKS; peer++) CHECK(has_data ? put(r, window, peer) : ncclSignal(peer, 0, 0, 0, r->comm, r->stream));
        CHECK(ncclGroupEnd());
        CHECK(ncclWaitSignal(RANKS, waits, r->comm, r->stream));
    }
    for (int peer = 0; peer < RANKS; peer++) expect(r, page_from(window, peer), peer, 1);
    close_mailbox(r, window);
}

/* want: rank 0 +destroyed the communicator without making this call.*\n +rank 1 +wait-signal\(3 from 0\) */
CASE(a_wait_counts_signals) {
    struct window window = open_mailbox(r);
    CHECK(ncclGroupStart());
    CHECK(put(r, window, next(r)));
    CHECK(ncclSignal(next(r), 0, 0, 0, r->comm, r->stream));
    CHECK(wait_for(r, previous(r), 2 + r->odd));
    CHECK(ncclGroupEnd());
    expect(r, page_from(window, previous(r)), previous(r), 1);
    close_mailbox(r, window);
}

CASE(a_put_waits_for_nobody) {
    ncclComm_t world = r->comm;
    r->comm = duplicate(r, true);
    struct window window = open_mailbox(r);
    CHECK(put(r, window, next(r)));
    CHECK(cudaStreamSynchronize(r->stream));
    CHECK(all_reduce(r, r->send, r->recv));
    close_mailbox(r, window);
    CHECK(ncclCommDestroy(r->comm));
    r->comm = world;
}

/* want: ^rank 1: read at @1: wait-signal\(1 from 0\) at .* writes these bytes, and its stream has not been synced */
CASE(data_is_there_when_the_wait_is_over) {
    int first;
    struct window window = open_mailbox(r);
    CHECK(put(r, window, next(r)));
    CHECK(all_reduce(r, r->send, r->recv));
    CHECK(cudaStreamSynchronize(r->stream));
    CHECK(wait_for(r, previous(r), 1));
    if (!r->odd) CHECK(cudaStreamSynchronize(r->stream));
    CHECK(cudaMemcpy(&first, page_from(window, previous(r)), sizeof first, cudaMemcpyDeviceToHost)); /* @1 */
    CHECK(first != previous(r));
    close_mailbox(r, window);
}

/* want: ^rank 1 gave up the window registered at .* before rank 0's put-signal.* had written to it */
CASE(a_window_outlives_the_puts_to_it) {
    struct window window = open_mailbox(r);
    if (r->odd) CHECK(ncclCommWindowDeregister(r->comm, window.handle));
    CHECK(all_reduce(r, r->send, r->recv));
    if (r->number == 0) CHECK(put(r, window, 1));
    if (r->number == 1) CHECK(wait_for(r, 0, 1));
    close_mailbox(r, window);
}

/* want: ^rank 1: put-signal.* at @1: 4000 bytes at offset 12388 overrun the peer's window of 16384 bytes */
CASE(a_put_fits_the_window) {
    struct window window = open_mailbox(r);
    CHECK(ncclPutSignal(window.data, COUNT, ncclInt, next(r), window.handle, 3 * PAGE + 96 + 4 * r->odd, 0, 0, 0, r->comm, r->stream)); /* @1 */
    CHECK(wait_for(r, previous(r), 1));
    close_mailbox(r, window);
}

/* want: ^rank 1: put-signal.* at @1: the send buffer is not in a symmetric window */
/* result: 4 */
CASE(a_put_is_from_a_symmetric_window) {
    struct window window = open_mailbox(r);
    CHECK(ncclPutSignal(r->odd ? r->send : window.data, COUNT, ncclInt, next(r), window.handle, PAGE, 0, 0, 0, r->comm, r->stream)); /* @1 */
    CHECK(wait_for(r, previous(r), 1));
    close_mailbox(r, window);
}

/* want: ^rank 1: signal\(to 2\) at @1: the communicator has no signals until a window is registered */
/* result: 5 */
CASE(signals_come_with_the_first_window) {
    ncclComm_t comm = duplicate(r, true);
    if (r->odd) CHECK(ncclSignal(next(r), 0, 0, 0, comm, r->stream)); /* @1 */
    close_window(comm, open_window(comm, NCCL_WIN_COLL_SYMMETRIC));
    CHECK(ncclCommDestroy(comm));
}

/* want: ^rank 1: ncclSignal: there is no context 2, since the communicator's numRmaCtx is 2, at @1 */
/* result: 4 */
CASE(each_context_and_signal_counts_by_itself) {
    ncclComm_t comm;
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.numRmaCtx = config.numRmaSig = 2;
    config.rmaEagerInit = 1;
    CHECK(ncclCommSplit(r->comm, 0, 0, &comm, &config));
    CHECK(ncclSignal(next(r), 0, 1 + r->odd, 0, comm, r->stream)); /* @1 */
    CHECK(ncclSignal(next(r), 1, 0, 0, comm, r->stream));
    ncclWaitSignalDesc_t waits[] = {{.opCnt = 1, .peer = previous(r), .sigIdx = 1}, {.opCnt = 1, .peer = previous(r), .ctx = 1}};
    CHECK(ncclWaitSignal(2, waits, comm, r->stream));
    CHECK(ncclCommDestroy(comm));
}

/* want: ^rank 1: ncclWaitSignal: a descriptor's opCnt is 0, want at least 1 */
/* result: 4 */
CASE(a_wait_is_for_some_signal) {
    if (r->odd) CHECK(wait_for(r, 0, 0));
}

/* want: ^rank 1: ncclSignal: the flags are 1, want 0, at @1 */
/* result: 4 */
CASE(flags_are_reserved) {
    if (r->odd) CHECK(ncclSignal(0, 0, 0, 1, r->comm, r->stream)); /* @1 */
}
