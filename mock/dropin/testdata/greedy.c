/* A correct program that wants much of whatever its argument names. It exits 9 at the first error. */
#include <cuda_runtime.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PROCESSES = 40, GAVE_UP = 9 };

static int allocate(size_t size) {
    void *buffer;
    return cudaMalloc(&buffer, size) || cudaFree(buffer) ? GAVE_UP : 0;
}

/* Each process stays connected until its descendants have exited. */
static int connect_many(void) {
    int status;
    for (int i = 0; i < PROCESSES; i++) {
        if (allocate(8) != 0) return GAVE_UP;
        if (fork() != 0) return wait(&status) < 0 || status != 0 ? GAVE_UP : 0;
    }
    return 0;
}

int main(int argc, char **argv) {
    const char *wanted = argv[argc - 1];
    void *pinned;
    if (strcmp(wanted, "connections") == 0) return connect_many();
    if (strcmp(wanted, "pinned") == 0) return cudaMallocHost(&pinned, 1 << 16) || cudaFreeHost(pinned) ? GAVE_UP : 0;
    if (strcmp(wanted, "memory") == 0) return allocate(1UL << 30);
    if (strcmp(wanted, "any memory") == 0) return allocate(1UL << 30) != 0 ? allocate(8) : 0;
    if (strcmp(wanted, "too much") == 0) return allocate(1UL << 40);
    while (dup(STDERR_FILENO) >= 0) continue;
    return allocate(8);
}
