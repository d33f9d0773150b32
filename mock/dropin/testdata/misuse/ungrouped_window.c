/* want: ^deadlock: .*\n?.*window-register.* at @1 */
#include <nccl.h>
#include <stdio.h>
#include <string.h>

enum { RANKS = 2, BYTES = 4096 };

/* One thread drives both ranks, and a registration waits for the other's. */
int main(int argc, char **argv) {
    int is_grouped = strcmp(argv[argc - 1], "wrong") != 0;
    ncclComm_t comms[RANKS];
    void *buffers[RANKS];
    ncclWindow_t windows[RANKS];
    if (ncclCommInitAll(comms, RANKS, NULL)) return 9;
    if (is_grouped) ncclGroupStart();
    for (int rank = 0; rank < RANKS; rank++) {
        if (cudaSetDevice(rank) || ncclMemAlloc(&buffers[rank], BYTES)) return 9;
        if (ncclCommWindowRegister(comms[rank], buffers[rank], BYTES, &windows[rank], NCCL_WIN_COLL_SYMMETRIC)) return 9; /* @1 */
    }
    if (is_grouped && ncclGroupEnd()) return 9;
    for (int rank = 0; rank < RANKS; rank++) {
        if (ncclCommWindowDeregister(comms[rank], windows[rank]) || ncclMemFree(buffers[rank]) || ncclCommDestroy(comms[rank])) return 9;
        printf("rank %d is right\n", rank);
    }
    return 0;
}
