/* Stands in front of a library with NCCL's ABI, the drop-in or the rig, and gives it the quirks that variables name.
 *
 * QUIRK_VERSION     replaces the version.
 * QUIRK_DELAY       "WHAT:MILLISECONDS" holds up the process's first init, all-reduce, broadcast or send, or with "later" its 30th all-reduce.
 * QUIRK_RANK        keeps that to one rank of the first communicator.
 * QUIRK_FP8_AVG     is what an fp8 avg on one rank does: "right", "nothing", or the code to return.
 * QUIRK_BROADCAST   has a broadcast log a warning, and then "fail", "hang" or "abort". Every init then logs one too.
 * QUIRK_GROUP       has a group's second all-reduce fail, with a warning about a "channel" or about anything "else".
 * QUIRK_NO_FLUSH    has a finalize return at once.
 * QUIRK_LEAK        has each init leak a socket that is named as NCCL's are.
 * QUIRK_CENSUS      is a file that gets a line when a communicator is made, and when one is released, from its rank 0. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "../../../cuda/abi.h"

enum { SUM = 0, AVG = 4, FIRST_FP8 = 10, INTERNAL_ERROR = 3, MAX_COMMS = 4096 };

#define DECLARE(result, name, parameters, arguments) result name parameters;
NCCL_FUNCTIONS(DECLARE)
#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int first_rank = -1;

static bool is_set(const char *variable, const char *value) { return getenv(variable) != NULL && strcmp(getenv(variable), value) == 0; }

static void delay_once(const char *what) {
    static bool is_done;
    const char *delay = getenv("QUIRK_DELAY"), *rank = getenv("QUIRK_RANK");
    if (is_done || delay == NULL || strncmp(delay, what, strlen(what)) != 0) return;
    if (rank != NULL && atoi(rank) != first_rank) return;
    is_done = true;
    for (int left = atoi(strchr(delay, ':') + 1); left > 0; left -= 10) usleep(10 * 1000);
}

/* Logs as NCCL does: to NCCL_DEBUG_FILE, which it opens once, a line at a time. */
static void log_line(const char *level, const char *message) {
    static FILE *file;
    if (file == NULL) file = fopen(getenv("NCCL_DEBUG_FILE"), "w");
    fprintf(file, "host:1:1 [0] NCCL %s %s\n", level, message);
    fflush(file);
}

static void count(const char *event) {
    const char *path = getenv("QUIRK_CENSUS");
    if (path == NULL) return;
    FILE *file = fopen(path, "a");
    fprintf(file, "%s\n", event);
    fclose(file);
}

static void leak_a_socket(void) {
    static unsigned leaked;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "tmp/nccl-socket-%d-%x", getpid(), leaked++);
    if (bind(socket(AF_UNIX, SOCK_DGRAM, 0), (struct sockaddr *)&address, sizeof address) != 0) abort();
}

ncclResult_t ncclGetVersion(int *version) {
    if (getenv("QUIRK_VERSION") == NULL) return NEXT(ncclGetVersion)(version);
    *version = atoi(getenv("QUIRK_VERSION"));
    return 0;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int size, ncclUniqueId id, int rank, ncclConfig_t *config) {
    if (first_rank < 0) first_rank = rank;
    delay_once("init");
    if (getenv("QUIRK_LEAK") != NULL) leak_a_socket();
    if (getenv("QUIRK_BROADCAST") != NULL) {
        log_line("INFO", "a note from init");
        log_line("WARN", "a harmless warning from init");
    }
    if (rank == 0) count(config->blocking ? "made, blocking" : "made");
    return NEXT(ncclCommInitRankConfig)(comm, size, id, rank, config);
}

/* The children of a split or a shrink are known only later, so each is counted when its rank 0 is first asked for its rank. */
static bool is_splitting;
static ncclComm_t led[MAX_COMMS];
static int led_count;

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *child, ncclConfig_t *config) {
    is_splitting = color >= 0;
    return NEXT(ncclCommSplit)(comm, color, key, child, config);
}

ncclResult_t ncclCommShrink NCCL_SHRINK {
    is_splitting = true;
    return NEXT(ncclCommShrink)(comm, excluded, count, child, config, flags);
}

ncclResult_t ncclCommUserRank(const ncclComm_t comm, int *rank) {
    ncclResult_t result = NEXT(ncclCommUserRank)(comm, rank);
    if (result == 0 && *rank == 0) {
        led[led_count++ % MAX_COMMS] = comm;
        if (is_splitting) count("made");
    }
    is_splitting = false;
    return result;
}

static void count_release(ncclComm_t comm) {
    for (int i = 0; i < MAX_COMMS; i++) {
        if (led[i] != comm) continue;
        led[i] = NULL;
        count("released");
    }
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    count_release(comm);
    return NEXT(ncclCommDestroy)(comm);
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    count_release(comm);
    return NEXT(ncclCommAbort)(comm);
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) { return getenv("QUIRK_NO_FLUSH") != NULL ? 0 : NEXT(ncclCommFinalize)(comm); }

static bool is_in_group;
static int all_reduces_in_group;

ncclResult_t ncclGroupStart(void) {
    is_in_group = true;
    all_reduces_in_group = 0;
    return NEXT(ncclGroupStart)();
}

ncclResult_t ncclGroupEnd(void) {
    is_in_group = false;
    return NEXT(ncclGroupEnd)();
}

static ncclResult_t fail_in_group(void) {
    log_line("WARN", is_set("QUIRK_GROUP", "channel") ? "Rank 0 has no transport for recv peer 1 on channel 4/0" : "something else");
    return INTERNAL_ERROR;
}

ncclResult_t ncclAllReduce NCCL_REDUCTION {
    static int calls;
    if (is_in_group && getenv("QUIRK_GROUP") != NULL && ++all_reduces_in_group == 2) return fail_in_group();
    delay_once("all-reduce");
    if (++calls == 30) delay_once("later");
    int size = 0;
    if (getenv("QUIRK_FP8_AVG") != NULL && type >= FIRST_FP8 && op == AVG) NEXT(ncclCommCount)(comm, &size);
    if (size != 1) return NEXT(ncclAllReduce)(send, recv, count, type, op, comm, stream);
    if (is_set("QUIRK_FP8_AVG", "right")) return NEXT(ncclAllReduce)(send, recv, count, type, SUM, comm, stream);
    return atoi(getenv("QUIRK_FP8_AVG"));
}

ncclResult_t ncclBroadcast NCCL_ROOTED {
    delay_once("broadcast");
    if (getenv("QUIRK_BROADCAST") == NULL) return NEXT(ncclBroadcast)(send, recv, count, type, root, comm, stream);
    log_line("WARN", "the reason for the broadcast's failure");
    if (is_set("QUIRK_BROADCAST", "abort")) abort();
    while (is_set("QUIRK_BROADCAST", "hang")) pause();
    return INTERNAL_ERROR;
}

ncclResult_t ncclSend(const void *send, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream) {
    delay_once("send");
    return NEXT(ncclSend)(send, count, type, peer, comm, stream);
}
