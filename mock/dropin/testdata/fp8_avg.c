/* Averages fp8 on one rank, alone and in a group, and prints each result. Its argument is the config's "blocking". */
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    ncclUniqueId id;
    ncclComm_t comm;
    ncclResult_t state;
    void *buffer;
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = argc > 1 && atoi(argv[1]);
    ncclGetUniqueId(&id);
    ncclCommInitRankConfig(&comm, 1, id, 0, &config);
    ncclCommGetAsyncError(comm, &state);
    cudaMalloc(&buffer, 16);

    printf("sum %d, ", ncclAllReduce(buffer, buffer, 16, ncclFloat8e4m3, ncclSum, comm, NULL));
    ncclGroupStart();
    printf("avg %d, ", ncclAllReduce(buffer, buffer, 16, ncclFloat8e4m3, ncclAvg, comm, NULL));
    printf("group %d, ", ncclGroupEnd());
    ncclCommGetAsyncError(comm, &state);
    printf("state %d: %s\n", state, ncclGetLastError(comm));

    cudaDeviceSynchronize();
    ncclCommAbort(comm);
    cudaFree(buffer);
    return 0;
}
