/* The modes that differ in their streams, and in what they put in those. */
#include <pthread.h>

#include "modes.h"

enum { QUEUE = 1500 };

static ncclComm_t comm;
static float *memory;

static void call_in_stream(cudaStream_t other) {
    cudaStream_t usual = stream;
    stream = other;
    call_alone(comm, memory);
    stream = usual;
}

static void *call_in_own_stream(void *unused) {
    CHECK(cudaSetDevice(rank));
    call_in_stream(cudaStreamPerThread);
    return unused;
}

static void queue_without_sync(void) {
    fill(memory, QUEUE, 1);
    for (int i = 0; i < QUEUE; i++) CHECK(ncclAllReduce(memory + i, memory + i, 1, ncclFloat, ncclSum, comm, stream));
    expect(memory, QUEUE, (float)ranks, "the queue");
}

/* It starts with a graph, since NCCL orders its streams in another way once it has been captured. */
void streams(void) {
    comm = connect_all((ncclConfig_t)NCCL_CONFIG_INITIALIZER);
    CHECK(cudaMalloc((void **)&memory, bytes_for_calls() + QUEUE * sizeof *memory));
    call_in_graph(comm, memory);
    call_in_stream(NULL);
    call_in_stream(cudaStreamPerThread);
    pthread_t thread;
    pthread_create(&thread, NULL, call_in_own_stream, NULL);
    pthread_join(thread, NULL);
    queue_without_sync();
    disconnect(comm);
    CHECK(cudaFree(memory));
}

/* Each rank sends each rank nothing, then as many elements as its rank plus 1, and then the count. */
void transfers(void) {
    comm = connect_all(non_blocking());
    size_t stride = (size_t)ranks + count;
    CHECK(cudaMalloc((void **)&memory, (size_t)(1 + ranks) * stride * sizeof *memory));
    fill(memory, stride, (float)rank + 1);
    CHECK(ncclGroupStart());
    for (int peer = 0; peer < ranks; peer++) {
        float *from_peer = memory + (size_t)(1 + peer) * stride;
        CHECK(ncclSend(NULL, 0, ncclFloat, peer, comm, stream));
        CHECK(ncclRecv(NULL, 0, ncclFloat, peer, comm, stream));
        CHECK(ncclSend(memory, (size_t)rank + 1, ncclFloat, peer, comm, stream));
        CHECK(ncclRecv(from_peer, (size_t)peer + 1, ncclFloat, peer, comm, stream));
        CHECK(ncclSend(memory, count, ncclFloat, peer, comm, stream));
        CHECK(ncclRecv(from_peer + peer + 1, count, ncclFloat, peer, comm, stream));
    }
    CHECK(await(ncclGroupEnd(), comm));
    for (int peer = 0; peer < ranks; peer++) expect(memory + (size_t)(1 + peer) * stride, (size_t)peer + 1 + count, (float)peer + 1, "the recvs");
    disconnect(comm);
    CHECK(cudaFree(memory));
}
