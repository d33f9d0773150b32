/* Trains with a process for each GPU, and starts afresh from the last good step when a rank is lost. Nothing in it knows of allcheck. */
#include <cuda_runtime.h>
#include <nccl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { RANKS = 4, STEPS = 10, PARAMETERS = 1000, PATIENCE_SECONDS = 2, ATTEMPTS = 3 };

/* What the processes share. */
static struct {
    ncclUniqueId id;
    atomic_bool has_id;
    atomic_int steps_done;
} *job;

static void check(int result, const char *what) {
    if (result == 0) return;
    fprintf(stderr, "%s failed with %d\n", what, result);
    exit(EXIT_FAILURE);
}

/* Waits for the stream, and gives up on an error of the communicator's or at a deadline. */
static bool finishes(cudaStream_t stream, ncclComm_t comm) {
#ifdef MISTAKE
    return comm != NULL && cudaStreamSynchronize(stream) == cudaSuccess;
#else
    time_t deadline = time(NULL) + PATIENCE_SECONDS;
    ncclResult_t state = ncclSuccess;
    cudaError_t progress;
    while ((progress = cudaStreamQuery(stream)) == cudaErrorNotReady) {
        check(ncclCommGetAsyncError(comm, &state), "ncclCommGetAsyncError");
        if (state != ncclSuccess || time(NULL) > deadline) return false;
        usleep(100);
    }
    return progress == cudaSuccess;
#endif
}

static int train(int rank, int first_step) {
    ncclComm_t comm;
    cudaStream_t stream;
    void *gradients;
    if (rank == 0) {
        check(ncclGetUniqueId(&job->id), "ncclGetUniqueId");
        job->has_id = true;
    }
    while (!job->has_id) usleep(100);
    check(cudaSetDevice(rank), "cudaSetDevice");
    check(cudaStreamCreate(&stream), "cudaStreamCreate");
    check(cudaMalloc(&gradients, PARAMETERS * sizeof(float)), "cudaMalloc");
    check(ncclCommInitRank(&comm, RANKS, job->id, rank), "ncclCommInitRank");

    for (int step = first_step; step < STEPS; step++) {
        check(cudaMemsetAsync(gradients, 0, PARAMETERS * sizeof(float), stream), "cudaMemsetAsync");
        ncclResult_t result = ncclAllReduce(gradients, gradients, PARAMETERS, ncclFloat, ncclAvg, comm, stream);
        if (result != ncclSuccess || !finishes(stream, comm)) {
            ncclCommAbort(comm);
            return EXIT_FAILURE;
        }
        if (rank == 0) job->steps_done = step + 1;
    }
    check(ncclCommDestroy(comm), "ncclCommDestroy");
    check(cudaFree(gradients), "cudaFree");
    check(cudaStreamDestroy(stream), "cudaStreamDestroy");
    return EXIT_SUCCESS;
}

/* Runs the ranks from the last good step, and reports whether all succeeded. */
static bool attempt(void) {
    int first_step = job->steps_done;
    printf("starting at step %d\n", first_step);
    fflush(stdout);
    job->has_id = false;
    for (int rank = 0; rank < RANKS; rank++)
        if (fork() == 0) exit(train(rank, first_step));
    bool succeeded = true;
    for (int status; wait(&status) > 0;) succeeded = succeeded && status == 0;
    return succeeded;
}

int main(void) {
    job = mmap(NULL, sizeof *job, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (job == MAP_FAILED) return EXIT_FAILURE;
    for (int i = 0; i < ATTEMPTS; i++) {
        if (!attempt()) continue;
        printf("%d steps done\n", job->steps_done);
        return EXIT_SUCCESS;
    }
    return EXIT_FAILURE;
}
