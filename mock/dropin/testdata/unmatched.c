/* Rank 0 polls for a call that rank 1 never makes. */
#include <nccl.h>
#include <unistd.h>

int main(void) {
    ncclComm_t comms[2];
    int *buffer;
    if (ncclCommInitAll(comms, 2, NULL) != ncclSuccess) return 9;
    if (cudaMalloc((void **)&buffer, sizeof *buffer) != cudaSuccess) return 9;
    if (ncclAllReduce(buffer, buffer, 1, ncclInt, ncclSum, comms[0], NULL) != ncclSuccess) return 9;
    while (cudaStreamQuery(NULL) == cudaErrorNotReady) usleep(1000);
    return 0;
}
