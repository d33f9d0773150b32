/* Usage: modes MODE COUNT
 *
 * Calls NCCL in one of the ways that frameworks do, with a process for each GPU. COUNT is the elements in one rank's share of a call. */
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "modes.h"

int rank, ranks;
size_t count;
cudaStream_t stream;

static const struct mode {
    const char *name;
    void (*run)(void);
    /* So many of the last GPUs get no process of their own. */
    int spare_gpus;
} modes[] = {
    {"premul", premul, 0},
    {"registered", registered, 0},
    {"captured", captured, 0},
    {"host-memory", host_memory, 0},
    {"graph-left-alive", graph_left_alive, 0},
    {"shared-split", shared_split, 0},
    {"two-in-a-process", two_in_a_process, 1},
    {"streams", streams, 0},
    {"transfers", transfers, 0},
    {"refused", refused, 0},
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 27, 0)
    {"window", window, 0},
    {"shrink", shrink, 0},
#endif
};

static struct {
    pthread_barrier_t barrier;
    ncclUniqueId id;
} *shared;

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("rank %d: ", rank);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
    _exit(1);
}

void check_result(int result, int wanted, const char *call) {
    if (result != wanted) fail("%s gave %d, want %d: %s", call, result, wanted, ncclGetLastError(NULL));
    if (result != 0) printf("refused: %s\n", ncclGetLastError(NULL));
}

void barrier(void) { pthread_barrier_wait(&shared->barrier); }

ncclUniqueId shared_id(void) {
    if (rank == 0) CHECK(ncclGetUniqueId(&shared->id));
    barrier();
    ncclUniqueId id = shared->id;
    barrier();
    return id;
}

ncclResult_t await(ncclResult_t result, ncclComm_t comm) {
    if (result != ncclSuccess && result != ncclInProgress) return result;
    CHECK(ncclCommGetAsyncError(comm, &result));
    while (result == ncclInProgress) {
        usleep(100);
        CHECK(ncclCommGetAsyncError(comm, &result));
    }
    /* Before 2.27, NCCL clears this thread's group only in the next call on the same communicator. */
    int size;
    return result == ncclSuccess ? ncclCommCount(comm, &size) : result;
}

ncclConfig_t non_blocking(void) {
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    return config;
}

ncclComm_t connect_all(ncclConfig_t config) {
    ncclComm_t comm;
    ncclResult_t result = ncclCommInitRankConfig(&comm, ranks, shared_id(), rank, &config);
    CHECK(await(result, comm));
    return comm;
}

void disconnect(ncclComm_t comm) {
    CHECK(await(ncclCommFinalize(comm), comm));
    CHECK(ncclCommDestroy(comm));
}

static const struct mode *find_mode(const char *name) {
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (strcmp(modes[i].name, name) == 0) return &modes[i];
    fail("there is no mode %s", name);
}

static void share_between(int processes) {
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) fail("no shared memory");
    pthread_barrierattr_t attributes;
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&shared->barrier, &attributes, (unsigned)processes);
}

__attribute__((noreturn)) static void run_rank(const struct mode *mode) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    CHECK(cudaSetDevice(rank));
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    mode->run();
    CHECK(cudaStreamDestroy(stream));
    exit(0);
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc != 3) fail("usage: modes MODE COUNT");
    const struct mode *mode = find_mode(argv[1]);
    count = (size_t)atol(argv[2]);
    CHECK(cudaGetDeviceCount(&ranks));

    int processes = ranks - mode->spare_gpus;
    share_between(processes);
    for (rank = 0; rank < processes; rank++)
        if (fork() == 0) run_rank(mode);
    for (int status; wait(&status) > 0;) {
        if (status == 0) continue;
        printf("a rank ended with wait status %#x\n", status);
        return 1;
    }
    return 0;
}
