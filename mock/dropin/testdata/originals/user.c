/* A library that needs NCCL and the CUDA runtime, as one of a wheel does. */
#include <stdio.h>

int ncclGetVersion(int *version);
int cudaRuntimeGetVersion(int *version);

void print_versions(void) {
    int nccl = 0;
    int cuda = 0;
    ncclGetVersion(&nccl);
    cudaRuntimeGetVersion(&cuda);
    printf("NCCL %d, CUDA %d\n", nccl / 10000, cuda / 1000);
}
