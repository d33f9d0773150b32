/* Asks about versions and devices. With the argument "more" it also uses a buffer. */
#include <nccl.h>

int main(int argc, char **argv) {
    int answer;
    void *buffer;
    (void)argv;
    if (ncclGetVersion(&answer) != ncclSuccess || cudaRuntimeGetVersion(&answer) != cudaSuccess) return 9;
    if (cudaGetDeviceCount(&answer) != cudaSuccess || cudaSetDevice(1) != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess) return 9;
    if (argc > 1 && (cudaMalloc(&buffer, 8) != cudaSuccess || cudaFree(buffer) != cudaSuccess)) return 9;
    return 0;
}
