/* Starts the ranks of a test program, which defines body(). The program's first argument is "threads", "processes",
 * or "launched" with a file for the unique id. The word "wrong" after those makes it commit its mistake. */
#include <nccl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef RANKS
#define RANKS 3
#endif
enum { COUNT = 1000, BYTES = COUNT * sizeof(int), GAVE_UP = 9 };

#define CHECK(call) do { int result = (int)(call); if (result != 0) give_up(#call, result); } while (0)

/* Element i of send is rank + i. Both buffers have room for a block from each rank. */
struct rank { int number, *send, *recv; ncclComm_t comm; cudaStream_t stream; bool wrong, odd; };

static void body(struct rank *r);

static bool wrong;
static ncclUniqueId id;

static void give_up(const char *call, int result) {
    printf("%s gave %d\n", call, result);
    fflush(stdout);
    _exit(GAVE_UP);
}

/* Waits for the stream, and checks that element i of the buffer is first + i * step. */
static inline void expect(const struct rank *r, const int *buffer, int first, int step) {
    int values[COUNT];
    CHECK(cudaStreamSynchronize(r->stream));
    CHECK(cudaMemcpy(values, buffer, BYTES, cudaMemcpyDeviceToHost));
    for (int i = 0; i < COUNT; i++) CHECK(values[i] != first + i * step);
}

static inline void expect_sum(const struct rank *r, const int *buffer) { expect(r, buffer, RANKS * (RANKS - 1) / 2, RANKS); }

static void *run_rank(void *number) {
    struct rank r;
    int values[COUNT];
    r.number = (int)(intptr_t)number, r.wrong = wrong, r.odd = wrong && r.number == 1;
    for (int i = 0; i < COUNT; i++) values[i] = r.number + i;
    CHECK(cudaSetDevice(r.number));
    CHECK(cudaStreamCreateWithFlags(&r.stream, cudaStreamNonBlocking));
    CHECK(cudaMalloc((void **)&r.send, RANKS * BYTES));
    CHECK(cudaMalloc((void **)&r.recv, RANKS * BYTES));
    CHECK(cudaMemcpy(r.send, values, BYTES, cudaMemcpyHostToDevice));
    CHECK(ncclCommInitRank(&r.comm, RANKS, id, r.number));
    body(&r);
    CHECK(cudaStreamSynchronize(r.stream));
    CHECK(ncclCommDestroy(r.comm));
    CHECK(cudaFree(r.send));
    CHECK(cudaFree(r.recv));
    CHECK(cudaStreamDestroy(r.stream));
    printf("rank %d is right\n", r.number);
    return NULL;
}

/* Rank 0 publishes the id as a file, all at once. */
static int run_launched(const char *path) {
    const char *rank = getenv("RANK") ? getenv("RANK") : getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("OMPI_COMM_WORLD_RANK");
    char draft[4096];
    FILE *file;
    if (atoi(rank) == 0) {
        snprintf(draft, sizeof draft, "%s.draft", path);
        CHECK(ncclGetUniqueId(&id));
        CHECK((file = fopen(draft, "w")) == NULL || fwrite(&id, sizeof id, 1, file) != 1 || fclose(file) || rename(draft, path));
    }
    while ((file = fopen(path, "r")) == NULL) usleep(1000);
    CHECK(fread(&id, sizeof id, 1, file) != 1 || fclose(file));
    run_rank((void *)(intptr_t)atoi(rank));
    return 0;
}

int main(int argc, char **argv) {
    pthread_t threads[RANKS];
    int failed = 0, status;
    setvbuf(stdout, NULL, _IOLBF, 0);
    wrong = strcmp(argv[argc - 1], "wrong") == 0;
    if (strcmp(argv[1], "launched") == 0) return run_launched(argv[2]);
    CHECK(ncclGetUniqueId(&id));
    if (strcmp(argv[1], "threads") == 0) {
        for (intptr_t i = 0; i < RANKS; i++) CHECK(pthread_create(&threads[i], NULL, run_rank, (void *)i));
        for (int i = 0; i < RANKS; i++) CHECK(pthread_join(threads[i], NULL));
        return 0;
    }
    for (intptr_t i = 0; i < RANKS; i++)
        if (fork() == 0) return run_rank((void *)i), 0;
    while (wait(&status) > 0) failed |= status;
    return failed ? GAVE_UP : 0;
}
