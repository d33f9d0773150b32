/* Averages gradients over every GPU of a host, with a thread for each. Nothing in it knows of allcheck. */
#include <cuda_runtime.h>
#include <nccl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_RANKS = 64, PARAMETERS = 1000 };

#define CHECK(call, describe) \
    do { \
        __typeof__(call) result = (call); \
        if (result != 0) { \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, describe(result)); \
            exit(EXIT_FAILURE); \
        } \
    } while (0)
#define CUDA(call) CHECK(call, cudaGetErrorString)
#define NCCL(call) CHECK(call, ncclGetErrorString)

struct rank {
    int number, size;
    ncclUniqueId id;
    pthread_t thread;
    float gradients[PARAMETERS];
};

static void *average(void *argument) {
    struct rank *rank = argument;
    ncclComm_t comm;
    cudaStream_t stream;
    void *gradients;
    size_t count = PARAMETERS;
#ifdef MISTAKE
    if (rank->number == rank->size - 1) count--;
#endif

    CUDA(cudaSetDevice(rank->number));
    CUDA(cudaStreamCreate(&stream));
    CUDA(cudaMalloc(&gradients, sizeof rank->gradients));
    NCCL(ncclCommInitRank(&comm, rank->size, rank->id, rank->number));

    CUDA(cudaMemcpyAsync(gradients, rank->gradients, sizeof rank->gradients, cudaMemcpyHostToDevice, stream));
    NCCL(ncclAllReduce(gradients, gradients, count, ncclFloat, ncclAvg, comm, stream));
    CUDA(cudaMemcpyAsync(rank->gradients, gradients, sizeof rank->gradients, cudaMemcpyDeviceToHost, stream));
    CUDA(cudaStreamSynchronize(stream));

    NCCL(ncclCommDestroy(comm));
    CUDA(cudaFree(gradients));
    CUDA(cudaStreamDestroy(stream));
    return NULL;
}

int main(void) {
    static struct rank ranks[MAX_RANKS];
    ncclUniqueId id;
    int size, wrong = 0;
    CUDA(cudaGetDeviceCount(&size));
    NCCL(ncclGetUniqueId(&id));
    if (size > MAX_RANKS) size = MAX_RANKS;

    for (int r = 0; r < size; r++) {
        ranks[r].number = r, ranks[r].size = size, ranks[r].id = id;
        for (int i = 0; i < PARAMETERS; i++) ranks[r].gradients[i] = (float)(i + 2 * r);
        if (pthread_create(&ranks[r].thread, NULL, average, &ranks[r]) != 0) return EXIT_FAILURE;
    }
    for (int r = 0; r < size; r++) {
        pthread_join(ranks[r].thread, NULL);
        for (int i = 0; i < PARAMETERS; i++) {
            float error = ranks[r].gradients[i] - (float)(i + size - 1);
            wrong += !(error > -0.01f && error < 0.01f);
        }
    }
    printf("%d ranks, %d wrong values\n", size, wrong);
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
