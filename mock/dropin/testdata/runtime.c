/* The runtime's queries, as C or C++. Its argument may be "leak", "hang", or "launch" for a kernel whose error it ignores. */
#include <cuda_runtime.h>
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void expect(int holds, const char *condition) {
    if (holds) return;
    printf("not so: %s\n", condition);
    exit(9);
}

#define EXPECT(condition) expect(condition, #condition)

int main(int argc, char **argv) {
    struct { struct cudaDeviceProp is; int after; } properties;
    struct cudaPointerAttributes pointer;
    cudaEvent_t start, end;
    size_t before, after, total;
    int number, *buffer, values[2] = {0, 0};
    float milliseconds;
    properties.after = 7;

    EXPECT(cudaRuntimeGetVersion(&number) == cudaSuccess && number / 1000 == CUDART_VERSION / 1000);
    EXPECT(cudaGetDeviceCount(&number) == cudaSuccess && number == 4);
    EXPECT(cudaSetDevice(4) == cudaErrorInvalidDevice && cudaGetLastError() == cudaErrorInvalidDevice && cudaGetLastError() == cudaSuccess);
    EXPECT(cudaSetDevice(2) == cudaSuccess && cudaGetDevice(&number) == cudaSuccess && number == 2);
    EXPECT(cudaGetDeviceProperties(&properties.is, 2) == cudaSuccess && properties.after == 7);
    EXPECT(strstr(properties.is.name, "mock") && properties.is.major == 9 && properties.is.pciBusID == 3 && properties.is.managedMemory);
    EXPECT(cudaDeviceGetAttribute(&number, cudaDevAttrPciBusId, 2) == cudaSuccess && number == 3);

    EXPECT(cudaMemGetInfo(&before, &total) == cudaSuccess && total == properties.is.totalGlobalMem);
#ifdef __cplusplus
    EXPECT(cudaMalloc(&buffer, 4096) == cudaSuccess);
#else
    EXPECT(cudaMalloc((void **)&buffer, 4096) == cudaSuccess);
#endif
    EXPECT(cudaMemGetInfo(&after, &total) == cudaSuccess && before - after == 4096);
    EXPECT(cudaPointerGetAttributes(&pointer, buffer + 1) == cudaSuccess && pointer.type == cudaMemoryTypeDevice && pointer.device == 2);
    EXPECT(cudaEventCreate(&start) == cudaSuccess && cudaEventCreate(&end) == cudaSuccess && cudaEventRecord(start, NULL) == cudaSuccess);
    EXPECT(cudaMemset(buffer, 1, 4096) == cudaSuccess && cudaEventRecord(end, NULL) == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess);
    EXPECT(cudaEventElapsedTime(&milliseconds, start, end) == cudaSuccess && milliseconds > 0 && cudaStreamQuery(NULL) == cudaSuccess);
    EXPECT(cudaMemcpy(values, buffer, sizeof *values, cudaMemcpyDefault) == cudaSuccess && values[0] == 0x01010101 && values[1] == 0);

    if (argc > 1 && strcmp(argv[1], "leak") == 0) return 0;
    if (argc > 1 && strcmp(argv[1], "hang") == 0) puts("hanging"), fflush(stdout), pause();
#ifdef CUDARTAPI
    if (argc > 1 && strcmp(argv[1], "launch") == 0) {
        dim3 one = {1, 1, 1};
        puts(cudaGetErrorName(cudaLaunchKernel((const void *)values, one, one, NULL, 0, NULL)));
    }
#endif
    EXPECT(cudaDeviceReset() == cudaSuccess);
    return 0;
}
