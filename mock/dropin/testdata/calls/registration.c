/* Registered buffers and windows, after usage/bufferreg.rst and api/flags.rst of NCCL's guide. */
#include "cases.h"

enum { INTS_IN_PAGE = PAGE / sizeof(int) };

/* want: the registration differs\n +ranks 0,2 .*send buffer is registered at @1  @2\n +rank 1 .*send buffer is not registered  @2 */
CASE(all_ranks_or_none_register) {
    void *handle = NULL;
    if (!r->odd) CHECK(ncclCommRegister(r->comm, r->send, RANKS * BYTES, &handle)); /* @1 */
    CHECK(ncclAllReduce(r->send, r->send + COUNT + r->number, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @2 */
    expect_sum(r, r->send + COUNT + r->number);
    CHECK(ncclCommDeregister(r->comm, handle));
}

/* want: the registration differs\n +rank 0 +send.* is registered at @1  @2\n +rank 1 +recv.* is not registered  @3 */
CASE(both_ends_of_a_transfer_or_neither) {
    void *handle = NULL;
    if (!r->odd) CHECK(ncclCommRegister(r->comm, r->send, BYTES, &handle)); /* @1 */
    if (r->number == 0) CHECK(ncclSend(r->send, COUNT, ncclInt, 1, r->comm, r->stream)); /* @2 */
    if (r->number == 1) CHECK(ncclRecv(r->send, COUNT, ncclInt, 0, r->comm, r->stream)); /* @3 */
    CHECK(cudaStreamSynchronize(r->stream));
    CHECK(ncclCommDeregister(r->comm, handle));
}

CASE(a_buffer_that_only_the_root_uses_is_its_own_affair) {
    void *handle = NULL;
    if (r->number == 0) CHECK(ncclCommRegister(r->comm, r->recv, RANKS * BYTES, &handle));
    CHECK(ncclGather(r->send, r->recv, COUNT, ncclInt, 0, r->comm, r->stream));
    CHECK(cudaStreamSynchronize(r->stream));
    CHECK(ncclCommDeregister(r->comm, handle));
}

/* want: ^rank 1: deregister at @2: all-reduce.* at @1 uses this registration, and its stream has not been synced */
CASE(deregistration_waits_for_the_calls) {
    void *handles[2];
    for (int i = 0; i < 2; i++) CHECK(ncclCommRegister(r->comm, r->send, BYTES, &handles[i]));
    CHECK(ncclAllReduce(r->send, r->send, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @1 */
    CHECK(ncclCommDeregister(r->comm, handles[0]));
    if (!r->odd) CHECK(cudaStreamSynchronize(r->stream));
    CHECK(ncclCommDeregister(r->comm, handles[1])); /* @2 */
}

/* want: ^rank 1: free at @2: the buffer still has the registration made at @1 */
CASE(a_free_comes_after_the_deregistration) {
    void *buffer, *handle;
    CHECK(ncclMemAlloc(&buffer, BYTES));
    CHECK(ncclCommRegister(r->comm, buffer, BYTES, &handle)); /* @1 */
    if (!r->odd) CHECK(ncclCommDeregister(r->comm, handle));
    CHECK(ncclMemFree(buffer)); /* @2 */
}

/* want: ^rank 1: free at @1: the buffer still has the window made at */
CASE(a_window_ends_with_its_communicator) {
    ncclComm_t other = duplicate(r, true);
    struct window window = open_window(other, NCCL_WIN_DEFAULT);
    if (!r->odd) CHECK(ncclCommDestroy(other));
    CHECK(ncclMemFree(window.data)); /* @1 */
    if (r->odd) CHECK(ncclCommDestroy(other));
}

/* want: the window differs\n +ranks 0,2 .*byte 0 of symmetric window 1.*@1\n +rank 1 .*byte 0 of symmetric window 2.*@1 */
CASE(one_symmetric_window) {
    struct window windows[] = {open_window(r->comm, NCCL_WIN_COLL_SYMMETRIC), open_window(r->comm, NCCL_WIN_COLL_SYMMETRIC)};
    int *data = ramp(windows[r->odd].data, COUNT, r->number);
    CHECK(ncclAllReduce(data, data, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @1 */
    expect_sum(r, data);
    for (int i = 0; i < 2; i++) close_window(r->comm, windows[i]);
}

/* want: the offset differs\n +ranks 0,2 .*recv buffer is at byte 0 .*@1\n +rank 1 .*recv buffer is at byte 4 .*@1 */
CASE(one_symmetric_offset) {
    struct window window = open_window(r->comm, NCCL_WIN_COLL_SYMMETRIC);
    int *all = window.data + r->odd;
    CHECK(ncclAllGather(ramp(all + r->number * COUNT, COUNT, r->number), all, COUNT, ncclInt, r->comm, r->stream)); /* @1 */
    expect(r, all + 2 * COUNT, 2, 1);
    close_window(r->comm, window);
}

/* want: the registration differs\n +ranks 0,2 .*symmetric window.*@1\n +rank 1 .*is not registered  @1 */
CASE(all_ranks_or_none_use_the_window) {
    struct window window = open_window(r->comm, NCCL_WIN_COLL_SYMMETRIC);
    CHECK(ncclBcast(r->odd ? r->send : window.data, COUNT, ncclInt, 0, r->comm, r->stream)); /* @1 */
    CHECK(cudaStreamSynchronize(r->stream));
    close_window(r->comm, window);
}

CASE(offsets_are_free_in_a_default_window_and_in_a_transfer) {
    struct window plain = open_window(r->comm, NCCL_WIN_DEFAULT | NCCL_WIN_STRICT_ORDERING);
    struct window symmetric = open_window(r->comm, NCCL_WIN_COLL_SYMMETRIC);
    int *data = ramp(plain.data + r->number, COUNT, r->number);
    CHECK(all_reduce(r, data, data));
    CHECK(ncclGroupStart());
    CHECK(ncclSend(data, COUNT, ncclInt, next(r), r->comm, r->stream));
    CHECK(ncclRecv(symmetric.data + r->number, COUNT, ncclInt, previous(r), r->comm, r->stream));
    CHECK(ncclGroupEnd());
    expect_sum(r, symmetric.data + r->number);
    CHECK(ncclScatter(symmetric.data, symmetric.data + r->number * COUNT, COUNT, ncclInt, 0, r->comm, r->stream));
    CHECK(cudaStreamSynchronize(r->stream));
    close_window(r->comm, plain);
    close_window(r->comm, symmetric);
}

/* want: ^rank 1: all-reduce.* at @2: the send buffer ends 3904 bytes past the window registered at @1 */
CASE(windows_in_a_group_and_of_different_sizes) {
    int *data;
    void *address;
    ncclWindow_t window;
    CHECK(ncclMemAlloc((void **)&data, (RANKS + 1) * PAGE));
    CHECK(ncclGroupStart());
    CHECK(ncclCommWindowRegister(r->comm, data + INTS_IN_PAGE, r->odd ? 96 : (r->number + 1) * PAGE, &window, NCCL_WIN_COLL_SYMMETRIC)); /* @1 */
    CHECK(window != NULL);
    CHECK(ncclGroupEnd());
    CHECK(ncclWinGetUserPtr(r->comm, window, &address));
    CHECK(address != data + INTS_IN_PAGE);
    CHECK(ncclAllReduce(ramp(address, COUNT, r->number), address, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @2 */
    expect_sum(r, address);
    close_window(r->comm, (struct window){data, window});
}

/* want: ^rank 1: window-register at @1: the window starts 256 bytes into its buffer, which is no multiple of 4096 */
/* result: 4 */
CASE(a_window_is_aligned) {
    struct window window;
    CHECK(ncclMemAlloc((void **)&window.data, 2 * PAGE));
    CHECK(ncclCommWindowRegister(r->comm, window.data + (r->odd ? 64 : 0), PAGE, &window.handle, NCCL_WIN_DEFAULT)); /* @1 */
    close_window(r->comm, window);
}

/* want: ^rank 1: window-register at @1: the buffer created at .* is not from ncclMemAlloc or cuMemCreate */
/* result: 1 */
CASE(a_window_is_of_virtual_memory) {
    struct window window;
    CHECK(ncclMemAlloc((void **)&window.data, PAGE));
    CHECK(ncclCommWindowRegister(r->comm, r->odd ? r->send : window.data, PAGE, &window.handle, NCCL_WIN_DEFAULT)); /* @1 */
    close_window(r->comm, window);
}

/* want: ^rank 1: ncclCommWindowRegister: NCCL_WIN_COLL_SYMMETRIC cannot be combined with NCCL_WIN_GIN_ONLY */
/* result: 4 */
CASE(flags_that_go_together) {
    close_window(r->comm, open_window(r->comm, NCCL_WIN_GIN_ONLY | (r->odd ? NCCL_WIN_COLL_SYMMETRIC : 0)));
}

/* want: \n +ranks 0,2 +window-register\(\).*\n +rank 1 +window-register\(symmetric\) */
CASE(a_window_is_symmetric_on_all_ranks_or_none) {
    close_window(r->comm, open_window(r->comm, r->odd ? NCCL_WIN_COLL_SYMMETRIC : NCCL_WIN_DEFAULT));
}

/* want: ^rank 1: all-reduce.* at @2: the send buffer is in two symmetric windows, registered at .* and at @1 */
CASE(a_buffer_is_in_one_symmetric_window) {
    ncclWindow_t again;
    struct window window = open_window(r->comm, NCCL_WIN_COLL_SYMMETRIC);
    CHECK(ncclCommWindowRegister(r->comm, window.data, PAGE, &again, NCCL_WIN_COLL_SYMMETRIC)); /* @1 */
    if (!r->odd) CHECK(ncclCommWindowDeregister(r->comm, again));
    CHECK(ncclAllReduce(window.data, window.data, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @2 */
    CHECK(cudaStreamSynchronize(r->stream));
    close_window(r->comm, window);
}

/* want: ^rank 1: deregister at @1: the handle is that of the window made at .*, and not of a registration */
/* result: 5 */
CASE(each_kind_has_its_own_deregistration) {
    struct window window = open_window(r->comm, NCCL_WIN_DEFAULT);
    if (r->odd) CHECK(ncclCommDeregister(r->comm, window.handle)); /* @1 */
    close_window(r->comm, window);
}
