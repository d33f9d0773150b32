/* A user's program, linked against the drop-in. Its first argument says what drives the three ranks:
 * "one" thread, "threads" or "processes". Its second names a mistake to make, if any. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct { char bytes[128]; } ncclUniqueId;
typedef void *handle;
typedef unsigned long long address;
enum { RANKS = 3, COUNT = 1000, INT32 = 2, SUM = 0 };

int cuInit(unsigned), cuDevicePrimaryCtxRetain(handle *, int), cuCtxSetCurrent(handle), cuCtxSynchronize(void);
int cuMemAlloc_v2(address *, size_t), cuMemFree_v2(address), cuMemAllocHost_v2(void **, size_t), cuMemFreeHost(void *);
int cuMemsetD8_v2(address, unsigned char, size_t), cuMemcpyHtoD_v2(address, const void *, size_t), cuMemcpyDtoH_v2(void *, address, size_t);
int cuMemcpyDtoHAsync_v2(void *, address, size_t, handle), cuStreamCreate(handle *, unsigned), cuStreamDestroy_v2(handle);
int ncclGetUniqueId(ncclUniqueId *), ncclCommInitRank(handle *, int, ncclUniqueId, int), ncclCommInitAll(handle *, int, const int *);
int ncclGroupStart(void), ncclGroupEnd(void), ncclCommDestroy(handle), ncclCommSplit(handle, int, int, handle *, void *), ncclCommCount(handle, int *);
int ncclAllReduce(address, address, size_t, int, int, handle, handle);

#define CHECK(call) do { int result = (call); if (result != 0) { printf("%s gave %d\n", #call, result); exit(9); } } while (0)

static const char *mistake = "";
static ncclUniqueId id;
static struct rank { int number; handle context, stream, comm; address send, recv; } ranks[RANKS];

static int errs(const struct rank *r, const char *name) { return r->number == 1 && strcmp(mistake, name) == 0; }

static void prepare(struct rank *r) {
    int32_t values[COUNT];
    for (int i = 0; i < COUNT; i++) values[i] = r->number + i;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&r->context, errs(r, "same-gpu") ? 0 : r->number));
    CHECK(cuCtxSetCurrent(r->context));
    CHECK(cuStreamCreate(&r->stream, errs(r, "no-sync")));
    CHECK(cuMemAlloc_v2(&r->send, sizeof values));
    CHECK(cuMemAlloc_v2(&r->recv, sizeof values));
    CHECK(cuMemcpyHtoD_v2(r->send, values, sizeof values));
    CHECK(cuMemsetD8_v2(r->recv, 0xff, sizeof values));
    CHECK(cuCtxSynchronize()); /* a fill does not make the host wait */
    if (errs(r, "touch")) printf("%d\n", *(volatile int *)(uintptr_t)r->send);
}

static void reduce(struct rank *r) {
    static int32_t on_host[COUNT];
    CHECK(ncclAllReduce(errs(r, "host") ? (uintptr_t)on_host : r->send, r->recv + 4 * errs(r, "short"), COUNT - errs(r, "count"), INT32, SUM, r->comm, r->stream));
    if (errs(r, "exit")) exit(0);
}

/* The first copy is on the default stream, which waits for any stream that is not non-blocking. */
static void finish(struct rank *r) {
    int32_t values[COUNT], *pinned;
    CHECK(cuCtxSetCurrent(r->context));
    CHECK(cuMemcpyDtoH_v2(values, r->recv, sizeof values));
    CHECK(cuMemAllocHost_v2((void **)&pinned, sizeof values));
    CHECK(cuMemcpyDtoHAsync_v2(pinned, r->recv, sizeof values, r->stream));
    CHECK(cuCtxSynchronize());
    for (int i = 0; i < COUNT; i++) CHECK(values[i] != 3 + RANKS * i || pinned[i] != values[i]);
    CHECK(cuMemFreeHost(pinned));
    CHECK(cuMemFree_v2(r->send));
    if (!errs(r, "leak")) CHECK(cuMemFree_v2(r->recv));
    CHECK(cuStreamDestroy_v2(r->stream));
    CHECK(ncclCommDestroy(r->comm));
    if (errs(r, "destroy-twice")) ncclCommDestroy(r->comm);
    printf("rank %d is right\n", r->number);
}

static void *whole_rank(void *argument) {
    struct rank *r = argument;
    handle half;
    int size;
    prepare(r);
    CHECK(ncclCommInitRank(&r->comm, RANKS, id, r->number));
    CHECK(ncclCommSplit(r->comm, r->number % 2, 0, &half, NULL));
    CHECK(ncclCommCount(half, &size) || size != 2 - r->number % 2);
    CHECK(ncclCommDestroy(half));
    reduce(r);
    finish(r);
    return NULL;
}

static void on_one_thread(void) {
    handle comms[RANKS];
    CHECK(ncclCommInitAll(comms, RANKS, NULL));
    for (int i = 0; i < RANKS; i++) ranks[i].comm = comms[i], prepare(&ranks[i]);
    if (strcmp(mistake, "too-soon") == 0) reduce(&ranks[0]), finish(&ranks[0]);
    CHECK(ncclGroupStart());
    for (int i = 0; i < RANKS; i++) reduce(&ranks[i]);
    CHECK(ncclGroupEnd());
    for (int i = 0; i < RANKS; i++) finish(&ranks[i]);
}

int main(int argc, char **argv) {
    pthread_t threads[RANKS];
    int failed = 0, status;
    if (argc > 2) mistake = argv[2];
    for (int i = 0; i < RANKS; i++) ranks[i].number = i;
    CHECK(ncclGetUniqueId(&id));
    if (strcmp(argv[1], "one") == 0) {
        on_one_thread();
    } else if (strcmp(argv[1], "threads") == 0) {
        for (int i = 0; i < RANKS; i++) CHECK(pthread_create(&threads[i], NULL, whole_rank, &ranks[i]));
        for (int i = 0; i < RANKS; i++) CHECK(pthread_join(threads[i], NULL));
    } else {
        for (int i = 0; i < RANKS; i++)
            if (fork() == 0) return whole_rank(&ranks[i]), 0;
        while (wait(&status) > 0) failed |= status;
    }
    return failed != 0;
}
