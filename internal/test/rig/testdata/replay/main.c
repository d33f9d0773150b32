/* Usage: replay RANKS SCRIPT LIBRARY [RIG]
 *
 * Makes the script's calls on the library, with a process for each rank, and prints what each gave. If a rig is named, it is
 * loaded first, only so that the library finds its fakes in place: no call goes through the rig.
 *
 * A line of the script is a function's name and its arguments, as in "ncclReduce comm=1 count=4 root=-1". Every rank runs every line,
 * unless that lists some, as "on=0,2" does. None starts a line before all have ended the one before.
 * A line of the output has, with -1 for whatever is absent:
 *
 *     => RANK LINE RESULT ANSWER SYNC STATE...
 *
 * ANSWER is what a query stored, SYNC is the result of a sync of the stream, and each STATE is a communicator's async state. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "replay.h"

enum { LINE_BYTES = 256, SECONDS_FOR_A_LINE = 60 };

static char script[MAX_LINES][LINE_BYTES];
static int line_count, open_groups;
static struct { pthread_barrier_t barrier; ncclUniqueId ids[SHARED_IDS]; } *shared;

/* The answer is whether NCCL gave a time. */
static ncclResult_t simulate_end(void) {
    ncclSimInfo_t info = NCCL_SIM_INFO_INITIALIZER;
    info.magic = (unsigned)number("magic", (int)info.magic);
    info.size = (size_t)number("size", sizeof info);
    ncclResult_t result = CALL(ncclGroupSimulateEnd)(unless_null("info", &info));
    answer = (info.estimatedTime > 0) - (info.estimatedTime < 0);
    return result;
}

static int call_about_groups(void) {
    if (is("ncclGroupStart")) {
        open_groups++;
        return CALL(ncclGroupStart)();
    }
    if (!is("ncclGroupEnd") && !is("ncclGroupSimulateEnd")) return ABSENT;
    if (open_groups > 0) open_groups--;
    return is("ncclGroupEnd") ? CALL(ncclGroupEnd)() : simulate_end();
}

static int make_call(void) {
    int (*const subjects[])(void) = {call_about_groups, call_about_comms, call_about_memory, call_of_queries, call_about_data};
    for (size_t i = 0; i < sizeof subjects / sizeof *subjects; i++) {
        int result = subjects[i]();
        if (result != ABSENT) return result;
    }
    fail("no such function");
}

static bool is_for_this_rank(void) {
    const char *listed = find("on");
    return listed == NULL || memchr(listed, '0' + rank, strcspn(listed, " \n")) != NULL;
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
    int result = is_for_this_rank() ? make_call() : ABSENT;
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
        if (rank == 0) make_ids();
        pthread_barrier_wait(&shared->barrier);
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
    shared_ids = shared->ids;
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
