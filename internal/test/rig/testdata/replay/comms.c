/* The calls that make, change and end communicators. */
#include <stdlib.h>

#include "replay.h"

ncclUniqueId *shared_ids;

/* Returns NULL unless the line says "config=given". */
static ncclConfig_t *config(void) {
#define FIELD(name) {#name, offsetof(ncclConfig_t, name)}
    static const struct field fields[] = {
        FIELD(magic), FIELD(version), FIELD(blocking), FIELD(cgaClusterSize), FIELD(minCTAs), FIELD(maxCTAs), FIELD(splitShare),
        FIELD(trafficClass), FIELD(collnetEnable), FIELD(CTAPolicy), FIELD(shrinkShare), FIELD(nvlsCTAs), FIELD(nChannelsPerNetPeer),
        FIELD(nvlinkCentricSched), FIELD(graphUsageMode), FIELD(numRmaCtx), FIELD(maxP2pPeers), FIELD(graphStreamOrdering),
        FIELD(launchOrderImplicit), FIELD(numRmaSig), FIELD(rmaEagerInit), FIELD(hostCftMode), FIELD(nvlsHostMode), {0},
    };
    static ncclConfig_t given;
    if (!has("config", "given")) return NULL;
    given = (ncclConfig_t)NCCL_CONFIG_INITIALIZER;
    given.size = (size_t)number("size", sizeof given);
    set_fields(&given, fields);
    return &given;
}

/* Returns where a new communicator goes. */
static ncclComm_t *output(void) {
    if (has("into", "null")) return NULL;
    comms[number("into", 0)] = NULL;
    return &comms[number("into", 0)];
}

void make_ids(void) {
    if (!is("ncclCommInitRank") && !is("ncclCommInitRankConfig") && !is("ncclCommInitRankScalable")) return;
    for (int i = 0; i == 0 || i < number("ids", 1); i++)
        if (CALL(ncclGetUniqueId)(&shared_ids[i]) != ncclSuccess) fail("ncclGetUniqueId failed");
}

static ncclResult_t init(void) {
    int size = number("ranks", ranks), own = number("rank", rank);
    if (is("ncclCommInitRank")) return CALL(ncclCommInitRank)(output(), size, shared_ids[0], own);
    if (is("ncclCommInitRankConfig")) return CALL(ncclCommInitRankConfig)(output(), size, shared_ids[0], own, config());
    return CALL(ncclCommInitRankScalable)(output(), size, own, number("ids", 1), unless_null("id", shared_ids), config());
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

/* "exclude=2,0" lists ranks of the communicator, and "count=N" replaces their number. */
static ncclResult_t shrink(void) {
    int excluded[8], count = 0;
    for (char *next = (char *)find("exclude"); next != NULL && !has("exclude", "null"); count++) {
        excluded[count] = (int)strtol(next, &next, 10);
        next = *next == ',' ? next + 1 : NULL;
    }
    return CALL(ncclCommShrink)(comm(), unless_null("exclude", excluded), number("count", count), output(), config(), number("flags", 0));
}

/* A rank that has no communicator joins, with the id of the last ncclCommGetUniqueId. Of the others, rank 0 passes that id, or with "id=all" each. */
static ncclResult_t grow(void) {
    bool joins = comm() == NULL;
    ncclUniqueId *id = joins || rank == 0 || has("id", "all") ? shared_ids : NULL;
    return CALL(ncclCommGrow)(comm(), number("ranks", ranks), unless_null("id", id), number("rank", joins ? rank : -1), output(), config());
}

/* The communicator is forgotten once it is gone, since NCCL does not survive a use of it. */
static ncclResult_t end_comm(void) {
    ncclResult_t result = is("ncclCommAbort") ? CALL(ncclCommAbort)(comm()) : CALL(ncclCommDestroy)(comm());
    if (result == ncclSuccess && comm() != NULL) comms[number("comm", 0)] = NULL;
    return result;
}

int call_about_comms(void) {
    if (is("ncclCommInitRank") || is("ncclCommInitRankConfig") || is("ncclCommInitRankScalable")) return init();
    if (is("ncclCommInitAll")) return init_all();
    if (is("ncclCommSplit")) return split();
    if (is("ncclCommShrink")) return shrink();
    if (is("ncclCommGetUniqueId")) return CALL(ncclCommGetUniqueId)(comm(), unless_null("id", shared_ids));
    if (is("ncclCommGrow")) return grow();
    if (is("ncclCommRevoke")) return CALL(ncclCommRevoke)(comm(), number("flags", NCCL_REVOKE_DEFAULT));
    if (is("ncclCommSuspend")) return CALL(ncclCommSuspend)(comm(), number("flags", NCCL_SUSPEND_MEM));
    if (is("ncclCommResume")) return CALL(ncclCommResume)(comm());
    if (is("ncclCommFinalize")) return CALL(ncclCommFinalize)(comm());
    if (is("ncclCommDestroy") || is("ncclCommAbort")) return end_comm();
    return ABSENT;
}
