/* Starts a process for each rank of a test program, which defines a table of scenarios. The first argument names one.
 * The word "wrong" after that makes it commit its mistake. Ranks never sleep to get an order: they meet, or wait for a flag. */
#include <nccl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RANKS = 3, COUNT = 100, BYTES = COUNT * sizeof(int), IDS = 4, GAVE_UP = 9 };

#define EXPECT(call, wanted) expect_result(#call, __LINE__, (int)(call), (int)(wanted))
#define CHECK(call) EXPECT(call, 0)

struct scenario {
    const char *name;
    void (*play)(void);
    /* If set, the first process runs this in place of starting the ranks and waiting for them. */
    int (*supervise)(void (*play)(void));
};

static const struct scenario *find_scenario(const char *name);

static int rank;
static bool wrong;
/* Set in rank 1 of a wrong run. */
static bool odd;
static cudaStream_t stream;
static int *data;

static struct {
    ncclUniqueId ids[IDS];
    atomic_bool has_id[IDS];
    atomic_int arrivals;
    int generation;
} *shared;

static void expect_result(const char *call, int line, int result, int wanted) {
    if (result == wanted) return;
    printf("rank %d, line %d: %s gave %d, want %d\n", rank, line, call, result, wanted);
    exit(GAVE_UP);
}

static inline void nap(void) { usleep(500); }

/* Counts one arrival, and waits until the job has had so many in all. */
static inline void meet(int arrivals) {
    shared->arrivals++;
    while (shared->arrivals < arrivals) nap();
}

static inline ncclUniqueId await_id(int number) {
    while (!shared->has_id[number]) nap();
    return shared->ids[number];
}

/* Rank 0 makes the id. */
static inline ncclUniqueId shared_id(int number) {
    if (rank == 0) {
        CHECK(ncclGetUniqueId(&shared->ids[number]));
        shared->has_id[number] = true;
    }
    return await_id(number);
}

static inline ncclResult_t settle(ncclComm_t comm) {
    ncclResult_t state;
    do {
        CHECK(ncclCommGetAsyncError(comm, &state));
        sched_yield();
    } while (state == ncclInProgress);
    return state;
}

static inline ncclComm_t join(int id, int size) {
    ncclComm_t comm;
    CHECK(ncclCommInitRank(&comm, size, shared_id(id), rank));
    return comm;
}

static inline ncclConfig_t *nonblocking(void) {
    static ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    return &config;
}

static inline ncclComm_t join_nonblocking(int id, int size) {
    ncclComm_t comm;
    EXPECT(ncclCommInitRankConfig(&comm, size, shared_id(id), rank, nonblocking()), ncclInProgress);
    CHECK(settle(comm));
    return comm;
}

/* Enqueues a sum of each rank's own bit. */
static inline void start_sum(ncclComm_t comm) {
    CHECK(cudaMemsetAsync(data, 1 << rank, BYTES, stream));
    ncclResult_t result = ncclAllReduce(data, data, COUNT, ncclInt, ncclSum, comm, stream);
    CHECK(result == ncclInProgress ? settle(comm) : result);
}

/* Runs a sum, and checks that the ranks with these bits took part. */
static inline void expect_sum(ncclComm_t comm, int bits) {
    int values[COUNT];
    start_sum(comm);
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaMemcpy(values, data, BYTES, cudaMemcpyDeviceToHost));
    for (int i = 0; i < COUNT; i++) EXPECT(values[i], bits * 0x01010101);
}

/* Waits for the stream or for an async error, as NCCL's guide advises, and returns the latter. */
static inline ncclResult_t poll_stream(ncclComm_t comm) {
    ncclResult_t state = ncclSuccess;
    while (state == ncclSuccess && cudaStreamQuery(stream) == cudaErrorNotReady) {
        CHECK(ncclCommGetAsyncError(comm, &state));
        nap();
    }
    return state;
}

static pid_t start_rank(int number, void (*play)(void)) {
    pid_t pid = fork();
    if (pid != 0) return pid;
    rank = number;
    odd = wrong && rank == 1;
    CHECK(cudaSetDevice(rank));
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaMalloc((void **)&data, BYTES));
    play();
    CHECK(cudaFree(data));
    CHECK(cudaStreamDestroy(stream));
    printf("rank %d is right\n", rank);
    exit(0);
}

/* Runs the ranks, and forgives one that is killed. */
static int run_ranks(void (*play)(void)) {
    int failed = 0;
    for (int number = 0; number < RANKS; number++) start_rank(number, play);
    for (int status; wait(&status) > 0;) failed |= status != 0 && status != SIGKILL;
    return failed ? GAVE_UP : 0;
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    const struct scenario *scenario = find_scenario(argv[1]);
    wrong = strcmp(argv[argc - 1], "wrong") == 0;
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return (scenario->supervise != NULL ? scenario->supervise : run_ranks)(scenario->play);
}

#define SCENARIO(function) {#function, function, NULL}
#define SCENARIOS(...) \
    static const struct scenario scenarios[] = {__VA_ARGS__}; \
    static const struct scenario *find_scenario(const char *name) { \
        for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) \
            if (strcmp(scenarios[i].name, name) == 0) return &scenarios[i]; \
        abort(); \
    }
