/* The modes that are about graphs. */
#include <pthread.h>
#include <unistd.h>

#include "modes.h"

/* The memory is not registered, and the first calls on it are captured. */
void captured(void) {
    ncclComm_t comm = connect_all(non_blocking());
    void *memory;
    CHECK(ncclMemAlloc(&memory, bytes_for_calls()));
    call_in_graph(comm, memory);
    call_in_graph(comm, memory);
    disconnect(comm);
    CHECK(ncclMemFree(memory));
}

static void *destroy_soon(void *exec) {
    usleep(200 * 1000);
    CHECK(cudaSetDevice(rank));
    CHECK(cudaGraphExecDestroy(exec));
    return NULL;
}

/* The drop-in refuses this destroy while the graph lives. So it succeeds only if the real library has first waited for the graph's end. */
void graph_left_alive(void) {
    ncclComm_t comm = connect_all((ncclConfig_t)NCCL_CONFIG_INITIALIZER);
    void *memory;
    CHECK(cudaMalloc(&memory, count * sizeof(float)));
    begin_capture();
    CHECK(ncclAllReduce(memory, memory, count, ncclFloat, ncclSum, comm, stream));
    cudaGraphExec_t exec = end_capture();

    pthread_t thread;
    pthread_create(&thread, NULL, destroy_soon, exec);
    CHECK(ncclCommDestroy(comm));
    pthread_join(thread, NULL);
    CHECK(cudaFree(memory));
}
