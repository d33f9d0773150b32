/* Makes the calls that the bytes of its input choose, with handles that may be NULL, released or another GPU's. It ignores every error. */
#include <nccl.h>
#include <stdio.h>
#include <time.h>

enum { POOL = 4, MAX_CALLS = 200, MAX_SECONDS = 3, HOST_BYTES = 1 << 17 };

static ncclComm_t comms[POOL];
static cudaStream_t streams[POOL];
static cudaEvent_t events[POOL];
static void *buffers[POOL], *registrations[POOL];
static char host[HOST_BYTES + 64];

static int pick(int choices) { return (unsigned char)getchar() % choices; }

#define ANY(pool) pool[pick(POOL)]
#define TYPE ((ncclDataType_t)pick(ncclNumTypes + 1))
#define OP ((ncclRedOp_t)pick(ncclNumOps + 1))
#define RANK (pick(4) - 1)

/* The mock maps the largest, and sends the bytes of the others. */
static size_t size(void) { return (size_t[]){4, 0, 1, 64, 1000, HOST_BYTES}[pick(6)]; }
static size_t count(void) { return pick(16) == 15 ? (size_t)-1 >> pick(5) : size(); }

static void *pointer(void) {
    char *start = pick(8) == 7 ? host : ANY(buffers);
    return start == NULL || pick(2) == 0 ? start : start + pick(64);
}

static void call(int which) {
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    ncclUniqueId id;
    ncclResult_t state;
    float milliseconds;
    int number;
    config.blocking = which % 2;
    switch (which) {
    case 0: ncclGroupStart(); break;
    case 1: ncclGroupEnd(); break;
    case 2: ncclAllReduce(pointer(), pointer(), count(), TYPE, OP, ANY(comms), ANY(streams)); break;
    case 3: ncclReduce(pointer(), pointer(), count(), TYPE, OP, RANK, ANY(comms), ANY(streams)); break;
    case 4: ncclAllGather(pointer(), pointer(), count(), TYPE, ANY(comms), ANY(streams)); break;
    case 5: ncclScatter(pointer(), pointer(), count(), TYPE, RANK, ANY(comms), ANY(streams)); break;
    case 6: ncclSend(pointer(), count(), TYPE, RANK, ANY(comms), ANY(streams)); break;
    case 7: ncclRecv(pointer(), count(), TYPE, RANK, ANY(comms), ANY(streams)); break;
    case 8: case 9: ncclCommSplit(ANY(comms), RANK, 0, &ANY(comms), &config); break;
    case 10: case 11: ncclGetUniqueId(&id), ncclCommInitRankConfig(&ANY(comms), 1 + pick(2), id, RANK, &config); break;
    case 12: ncclCommFinalize(ANY(comms)); break;
    case 13: ncclCommDestroy(ANY(comms)); break;
    case 14: ncclCommAbort(ANY(comms)); break;
    case 15: ncclCommGetAsyncError(ANY(comms), &state), ncclCommCount(ANY(comms), &number); break;
    case 16: ncclCommRegister(ANY(comms), pointer(), count(), &ANY(registrations)); break;
    case 17: ncclCommWindowRegister(ANY(comms), pointer(), count(), (ncclWindow_t *)&ANY(registrations), 0); break;
    case 18: ncclCommDeregister(ANY(comms), ANY(registrations)); break;
    case 19: cudaSetDevice(RANK); break;
    case 20: cudaMalloc(&ANY(buffers), size()); break;
    case 21: cudaMallocHost(&ANY(buffers), size()); break;
    case 22: pick(2) ? cudaFree(pointer()) : cudaFreeHost(pointer()); break;
    case 23: cudaMemcpyAsync(pointer(), pointer(), size(), cudaMemcpyDefault, ANY(streams)); break;
    case 24: cudaMemsetAsync(pointer(), 1, count(), ANY(streams)); break;
    case 25: cudaStreamCreateWithFlags(&ANY(streams), (unsigned)pick(2)); break;
    case 26: pick(2) ? cudaStreamSynchronize(ANY(streams)) : cudaStreamQuery(ANY(streams)); break;
    case 27: cudaStreamDestroy(ANY(streams)); break;
    case 28: cudaEventCreate(&ANY(events)); break;
    case 29: cudaEventRecord(ANY(events), ANY(streams)), cudaStreamWaitEvent(ANY(streams), ANY(events), 0); break;
    case 30: cudaEventElapsedTime(&milliseconds, ANY(events), ANY(events)), cudaEventDestroy(ANY(events)); break;
    default: pick(4) ? cudaDeviceSynchronize() : cudaDeviceReset();
    }
}

int main(void) {
    if (ncclCommInitAll(comms, 2, NULL) != ncclSuccess) return 9;
    for (int i = 0; i < POOL; i++) cudaSetDevice(i % 2), cudaMalloc(&buffers[i], 4096);
    /* Some deadlocks take a tenth of a second to name, and the fuzzer is impatient. */
    time_t end = time(NULL) + MAX_SECONDS;
    for (int made = 0; made < MAX_CALLS && time(NULL) < end && !feof(stdin); made++) call(pick(32));
    puts("survived");
    return 0;
}
