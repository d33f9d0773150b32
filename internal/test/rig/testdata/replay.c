/* Usage: replay RANKS SCRIPT LIBRARY [RIG]
 *
 * Makes the script's calls on the library, with a process for each rank, and prints what each gave. If a rig is named, it is
 * loaded first, only so that the library finds its fakes in place: no call goes through the rig.
 *
 * A line of the script is a function's name and its arguments, as in "ncclReduce comm=1 count=4 root=-1". Every rank runs every line,
 * and none starts a line before all have ended the one before. A line of the output has, with -1 for whatever is absent:
 *
 *     => RANK LINE RESULT ANSWER SYNC STATE...
 *
 * ANSWER is what a query stored, SYNC is the result of a sync of the stream, and each STATE is a communicator's async state. */
#include <dlfcn.h>
#include <nccl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COMMS = 3, MAX_LINES = 1024, LINE_BYTES = 256, ABSENT = -1, SECONDS_FOR_A_LINE = 60 };
/* Each line has a send and a recv buffer of its own, so that the calls of a group never overlap. */
enum { BUFFER_BYTES = 4096 };

static char script[MAX_LINES][LINE_BYTES];
static int line_count;
static struct { pthread_barrier_t barrier; ncclUniqueId id; } *shared;

static void *library;
static int rank, ranks, open_groups;
static ncclComm_t comms[COMMS];
static char *device_memory;
static cudaStream_t stream;

/* The line that is being run. */
static const char *line;
static int line_number, answer;

__attribute__((noreturn)) static void fail(const char *reason) {
    fprintf(stderr, "rank %d, line %d: %s\n", rank, line_number, reason);
    _exit(1);
}

static void *function(const char *name) {
    void *address = dlsym(library, name);
    if (address == NULL) fail(dlerror());
    return address;
}

#define CALL(name) ((__typeof__(name) *)function(#name))

/* Reports whether the line calls that function. */
static bool is(const char *name) { return strcspn(line, " \n") == strlen(name) && strncmp(line, name, strlen(name)) == 0; }

/* Returns the text after " KEY=", or NULL. */
static const char *find(const char *key) {
    char pattern[64];
    snprintf(pattern, sizeof pattern, " %s=", key);
    const char *found = strstr(line, pattern);
    return found != NULL ? found + strlen(pattern) : NULL;
}

/* Reports whether the line has " KEY=WORD". */
static bool has(const char *key, const char *word) { return find(key) != NULL && strncmp(find(key), word, strlen(word)) == 0; }

/* Returns N of " KEY=N", or the fallback if the line has no such key. */
static int number(const char *key, int fallback) { return find(key) != NULL ? atoi(find(key)) : fallback; }

static ncclComm_t comm(void) { return has("comm", "null") ? NULL : comms[number("comm", 0)]; }

/* Each gives its fallback if the communicator cannot be used. The line's own call then fails too. */

static int own_rank(void) {
    int own = 0;
    CALL(ncclCommUserRank)(comm(), &own);
    return own;
}

static int comm_size(void) {
    int size = 1;
    CALL(ncclCommCount)(comm(), &size);
    return size;
}

/* A peer is a number, or the rank that is "next" or "previous" in the communicator. */
static int peer(void) {
    if (has("peer", "next")) return (own_rank() + 1) % comm_size();
    if (has("peer", "previous")) return (own_rank() + comm_size() - 1) % comm_size();
    return number("peer", 0);
}

/* Returns the line's send buffer (index 0) or recv buffer (index 1), unless the key's word asks for another. */
static void *buffer(const char *key, int index) {
    static char host_memory[BUFFER_BYTES];
    char *own = device_memory + (2 * line_number + index) * BUFFER_BYTES;
    if (has(key, "null")) return NULL;
    if (has(key, "root-only") && own_rank() != number("root", 0)) return NULL;
    if (has(key, "shared")) return device_memory;
    if (has(key, "host")) return host_memory;
    if (has(key, "overlapping")) return device_memory + 2 * line_number * BUFFER_BYTES + 1;
    if (has(key, "short")) return device_memory + 2 * MAX_LINES * BUFFER_BYTES - 1;
    return own;
}

static ncclResult_t communicate(void) {
    void *send = buffer("send", 0), *recv = buffer("recv", 1);
    size_t count = (size_t)(has("count", "rank") ? rank + 1 : number("count", 1));
    int root = number("root", 0);
    ncclDataType_t type = (ncclDataType_t)number("type", ncclInt32);
    ncclRedOp_t op = (ncclRedOp_t)number("op", ncclSum);
    if (is("ncclAllReduce")) return CALL(ncclAllReduce)(send, recv, count, type, op, comm(), stream);
    if (is("ncclReduceScatter")) return CALL(ncclReduceScatter)(send, recv, count, type, op, comm(), stream);
    if (is("ncclReduce")) return CALL(ncclReduce)(send, recv, count, type, op, root, comm(), stream);
    if (is("ncclBroadcast")) return CALL(ncclBroadcast)(send, recv, count, type, root, comm(), stream);
    if (is("ncclBcast")) return CALL(ncclBcast)(recv, count, type, root, comm(), stream);
    if (is("ncclAllGather")) return CALL(ncclAllGather)(send, recv, count, type, comm(), stream);
    if (is("ncclAlltoAll")) return CALL(ncclAlltoAll)(send, recv, count, type, comm(), stream);
    if (is("ncclGather")) return CALL(ncclGather)(send, recv, count, type, root, comm(), stream);
    if (is("ncclScatter")) return CALL(ncclScatter)(send, recv, count, type, root, comm(), stream);
    if (is("ncclSend")) return CALL(ncclSend)(send, count, type, peer(), comm(), stream);
    if (is("ncclRecv")) return CALL(ncclRecv)(recv, count, type, peer(), comm(), stream);
    fail("no such function");
}

/* Returns NULL unless the line says "config=given". The line's other arguments set the fields of the same names. */
static ncclConfig_t *config(void) {
#define FIELD(name) {#name, offsetof(ncclConfig_t, name)}
    static const struct { const char *name; size_t offset; } fields[] = {
        FIELD(magic), FIELD(version), FIELD(blocking), FIELD(cgaClusterSize), FIELD(minCTAs), FIELD(maxCTAs), FIELD(splitShare),
        FIELD(trafficClass), FIELD(collnetEnable), FIELD(CTAPolicy), FIELD(shrinkShare), FIELD(nvlsCTAs), FIELD(nChannelsPerNetPeer),
        FIELD(nvlinkCentricSched), FIELD(graphUsageMode), FIELD(numRmaCtx), FIELD(maxP2pPeers), FIELD(graphStreamOrdering),
        FIELD(launchOrderImplicit), FIELD(numRmaSig), FIELD(rmaEagerInit), FIELD(hostCftMode), FIELD(nvlsHostMode),
    };
    static ncclConfig_t given;
    if (!has("config", "given")) return NULL;
    given = (ncclConfig_t)NCCL_CONFIG_INITIALIZER;
    given.size = (size_t)number("size", sizeof given);
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        int *field = (int *)((char *)&given + fields[i].offset);
        *field = number(fields[i].name, *field);
    }
    return &given;
}

/* Returns where a new communicator goes. */
static ncclComm_t *output(void) {
    if (has("into", "null")) return NULL;
    comms[number("into", 0)] = NULL;
    return &comms[number("into", 0)];
}

static ncclResult_t init(void) {
    if (rank == 0 && CALL(ncclGetUniqueId)(&shared->id) != ncclSuccess) fail("ncclGetUniqueId failed");
    pthread_barrier_wait(&shared->barrier);
    int size = number("ranks", ranks), own = number("rank", rank);
    if (is("ncclCommInitRank")) return CALL(ncclCommInitRank)(output(), size, shared->id, own);
    return CALL(ncclCommInitRankConfig)(output(), size, shared->id, own, config());
}

/* With "device=D", every rank is given that device. */
static ncclResult_t init_all(void) {
    int device = number("device", 0), devices[COMMS] = {device, device, device};
    return CALL(ncclCommInitAll)(has("into", "null") ? NULL : comms, number("ranks", 1), find("device") != NULL ? devices : NULL);
}

/* With "parts=N", the ranks are dealt into N colors. With "only=R", every other rank has none. */
static ncclResult_t split(void) {
    int color = number("color", rank % number("parts", 1));
    if (number("only", rank) != rank) color = NCCL_SPLIT_NOCOLOR;
    return CALL(ncclCommSplit)(comm(), color, rank * number("order", 1), output(), config());
}

/* The communicator is forgotten once it is gone, since NCCL does not survive a use of it. */
static ncclResult_t end_comm(void) {
    ncclResult_t result = is("ncclCommAbort") ? CALL(ncclCommAbort)(comm()) : CALL(ncclCommDestroy)(comm());
    if (result == ncclSuccess && comm() != NULL) comms[number("comm", 0)] = NULL;
    return result;
}

static ncclResult_t make_call(void) {
    int *place = has("answer", "null") ? NULL : &answer;
    if (is("ncclGroupStart")) {
        open_groups++;
        return CALL(ncclGroupStart)();
    }
    if (is("ncclGroupEnd")) {
        if (open_groups > 0) open_groups--;
        return CALL(ncclGroupEnd)();
    }
    if (is("ncclCommInitRank") || is("ncclCommInitRankConfig")) return init();
    if (is("ncclCommInitAll")) return init_all();
    if (is("ncclCommSplit")) return split();
    if (is("ncclCommFinalize")) return CALL(ncclCommFinalize)(comm());
    if (is("ncclCommDestroy") || is("ncclCommAbort")) return end_comm();
    if (is("ncclCommCount")) return CALL(ncclCommCount)(comm(), place);
    if (is("ncclCommUserRank")) return CALL(ncclCommUserRank)(comm(), place);
    if (is("ncclCommCuDevice")) return CALL(ncclCommCuDevice)(comm(), place);
    if (is("ncclCommGetAsyncError")) return CALL(ncclCommGetAsyncError)(comm(), (ncclResult_t *)place);
    return communicate();
}

static int state_of(int index) {
    ncclComm_t current = __atomic_load_n(&comms[index], __ATOMIC_ACQUIRE);
    ncclResult_t state;
    if (current == NULL) return ABSENT;
    if (CALL(ncclCommGetAsyncError)(current, &state) != ncclSuccess) fail("ncclCommGetAsyncError failed");
    return (int)state;
}

static void await_all(void) {
    for (int index = 0; index < COMMS; index++)
        while (state_of(index) == ncclInProgress) usleep(200);
}

/* Outside a group, it waits for the call to end, unless the line says "wait=no". */
static void run_line(void) {
    answer = ABSENT;
    int result = (int)make_call();
    int synced = ABSENT;
    if (open_groups == 0 && !has("wait", "no")) {
        await_all();
        synced = (int)cudaStreamSynchronize(stream);
    }
    dprintf(STDOUT_FILENO, "\n=> %d %d %d %d %d %d %d %d\n", rank, line_number, result, answer, synced, state_of(0), state_of(1), state_of(2));
}

static void time_out(int signal) {
    (void)signal;
    fail("it hangs");
}

__attribute__((noreturn)) static void run_rank(void) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGALRM, time_out);
    if (cudaSetDevice(rank) != cudaSuccess) fail("no mock GPU");
    if (cudaStreamCreate(&stream) != cudaSuccess) fail("no stream");
    if (cudaMalloc((void **)&device_memory, 2 * MAX_LINES * BUFFER_BYTES) != cudaSuccess) fail("no device memory");
    for (line_number = 0; line_number < line_count; line_number++) {
        line = script[line_number];
        alarm(SECONDS_FOR_A_LINE);
        run_line();
        pthread_barrier_wait(&shared->barrier);
    }
    _exit(0);
}

static void read_script(const char *path) {
    FILE *file = fopen(path, "r");
    if (file == NULL) fail("no script");
    while (fgets(script[line_count], LINE_BYTES, file) != NULL) {
        line_count++;
        if (line_count == MAX_LINES) fail("the script is too long");
    }
    fclose(file);
}

static void share_between_ranks(void) {
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) fail("no shared memory");
    pthread_barrierattr_t attributes;
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&shared->barrier, &attributes, (unsigned)ranks);
}

int main(int argc, char **argv) {
    if (argc < 4) fail("usage: replay RANKS SCRIPT LIBRARY [RIG]");
    ranks = atoi(argv[1]);
    read_script(argv[2]);
    if (argc > 4 && dlopen(argv[4], RTLD_NOW) == NULL) fail(dlerror());
    library = dlopen(argv[3], RTLD_NOW);
    if (library == NULL) fail(dlerror());

    share_between_ranks();
    for (rank = 0; rank < ranks; rank++)
        if (fork() == 0) run_rank();
    for (int status; wait(&status) > 0;) {
        if (status == 0) continue;
        fprintf(stderr, "a rank ended with wait status %#x\n", status);
        return 1;
    }
    puts("=> done");
    return 0;
}
