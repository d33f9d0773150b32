/* A program of many cases. Its second argument names the one to run, or is "all". Each case is correct unless r->wrong is set.
 * The comments before a case that can be wrong say what the mock must find, and what the failing call must return. */
#include "../ranks.h"

#define CASE(name) \
    static void name(struct rank *r); \
    __attribute__((constructor)) static void add_##name(void) { cases[case_count++] = (struct named_case){#name, name}; } \
    static void name(struct rank *r)

enum { PAGE = 4096, SUM = RANKS * (RANKS - 1) / 2 };

static struct named_case { const char *name; void (*run)(struct rank *); } cases[64];
static int case_count;
static const char *chosen;

__attribute__((constructor)) static void choose(int argc, char **argv) { chosen = argv[argc > 2 ? 2 : 0]; }

static inline int next(const struct rank *r) { return (r->number + 1) % RANKS; }
static inline int previous(const struct rank *r) { return (r->number + RANKS - 1) % RANKS; }

/* Sets element i of the buffer to first + i. */
static inline int *ramp(int *buffer, int count, int first) {
    int values[count];
    for (int i = 0; i < count; i++) values[i] = first + i;
    CHECK(cudaMemcpy(buffer, values, sizeof values, cudaMemcpyHostToDevice));
    CHECK(cudaStreamSynchronize(NULL));
    return buffer;
}

static inline ncclResult_t all_reduce(const struct rank *r, const int *send, int *recv) {
    return ncclAllReduce(send, recv, COUNT, ncclInt, ncclSum, r->comm, r->stream);
}

static inline ncclResult_t settle(ncclComm_t comm, ncclResult_t state) {
    if (state == ncclSuccess) state = ncclInProgress;
    while (state == ncclInProgress) CHECK(ncclCommGetAsyncError(comm, &state));
    return state;
}

/* Returns another communicator of all the ranks. */
static inline ncclComm_t duplicate(const struct rank *r, bool blocking) {
    ncclComm_t comm;
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = blocking;
    CHECK(ncclCommSplit(r->comm, 0, r->number, &comm, &config));
    CHECK(settle(comm, ncclSuccess));
    return comm;
}

static inline cudaStream_t new_stream(void) {
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

/* A window with a page for each rank, and one more. */
struct window { int *data; ncclWindow_t handle; };

static inline struct window open_window(ncclComm_t comm, int flags) {
    struct window window;
    CHECK(ncclMemAlloc((void **)&window.data, (RANKS + 1) * PAGE));
    CHECK(ncclCommWindowRegister(comm, window.data, (RANKS + 1) * PAGE, &window.handle, flags));
    return window;
}

static inline void close_window(ncclComm_t comm, struct window window) {
    CHECK(ncclCommWindowDeregister(comm, window.handle));
    CHECK(ncclMemFree(window.data));
}

static void body(struct rank *r) {
    for (int i = 0; i < case_count; i++) {
        if (strcmp(chosen, "all") != 0 && strcmp(chosen, cases[i].name) != 0) continue;
        ramp(r->send, RANKS * COUNT, r->number);
        ramp(r->recv, RANKS * COUNT, -7);
        cases[i].run(r);
        CHECK(cudaStreamSynchronize(r->stream));
    }
}
