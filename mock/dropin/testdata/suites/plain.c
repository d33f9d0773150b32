/* A test that uses no framework. Its argument says what it does. */
#include <cuda_runtime.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    const char *does = argv[argc - 1];
    void *buffer;
    cudaMalloc(&buffer, 8);
    if (strcmp(does, "is_slow") == 0) usleep(300000);
    if (strcmp(does, "leaks") != 0) cudaFree(buffer);
    if (strcmp(does, "frees_twice") == 0) cudaFree(buffer);
    return 0;
}
