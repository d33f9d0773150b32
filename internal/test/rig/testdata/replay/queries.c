/* Questions about a communicator. */
#include <string.h>

#include "replay.h"

/* It declares inline functions that it defines only for C++. */
#define inline
#include <nccl_device/host.h>
#undef inline

int own_rank(void) {
    int own = 0;
    CALL(ncclCommUserRank)(comm(), &own);
    return own;
}

int comm_size(void) {
    int size = 1;
    CALL(ncclCommCount)(comm(), &size);
    return size;
}

/* Only whether it is suspended is an answer, since the mock has no buffers like NCCL's. */
static ncclResult_t memory_statistic(void) {
    uint64_t value = 0;
    ncclCommMemStat_t statistic = (ncclCommMemStat_t)number("statistic", ncclStatGpuMemSuspended);
    ncclResult_t result = CALL(ncclCommMemStats)(comm(), statistic, unless_null("answer", &value));
    if (statistic == ncclStatGpuMemSuspended) answer = (int)value;
    return result;
}

/* The answer is a hash of the bytes, which shows which were written too. Of three fields it takes only that: the mock has no device API,
 * and its own hash of a communicator. */
static ncclResult_t properties(void) {
    enum { UNWRITTEN = 0xee };
    ncclCommProperties_t given;
    unsigned char *bytes = (unsigned char *)&given;
    memset(&given, UNWRITTEN, sizeof given);
    given.size = sizeof given;
    given.magic = (unsigned)number("magic", (int)NCCL_API_MAGIC);
    given.version = (unsigned)number("version", NCCL_VERSION_CODE);
    ncclResult_t result = CALL(ncclCommQueryProperties)(comm(), unless_null("answer", &given));
    given.deviceApiSupport = bytes[offsetof(ncclCommProperties_t, deviceApiSupport)] != UNWRITTEN;
    given.multimemSupport = bytes[offsetof(ncclCommProperties_t, multimemSupport)] != UNWRITTEN;
    given.commHash = given.commHash != UNWRITTEN * 0x0101010101010101u;
    unsigned hash = 0;
    for (size_t i = 0; i < sizeof given; i++) hash = 31 * hash + bytes[i];
    answer = (int)(hash >> 1);
    return result;
}

/* The answer has a digit for each field of the team, and then for its first rank as one of the world and of the LSA team. */
static ncclResult_t describe_team(ncclTeam_t team) {
    int digits[] = {team.nRanks, team.rank, team.stride, CALL(ncclTeamRankToWorld)(comm(), team, 0), CALL(ncclTeamRankToLsa)(comm(), team, 0)};
    answer = 0;
    for (size_t i = 0; i < sizeof digits / sizeof *digits; i++) answer = 10 * answer + digits[i];
    return ncclSuccess;
}

int call_of_queries(void) {
    int *place = unless_null("answer", &answer);
    if (is("ncclCommCount")) return CALL(ncclCommCount)(comm(), place);
    if (is("ncclCommUserRank")) return CALL(ncclCommUserRank)(comm(), place);
    if (is("ncclCommCuDevice")) return CALL(ncclCommCuDevice)(comm(), place);
    if (is("ncclCommGetAsyncError")) return CALL(ncclCommGetAsyncError)(comm(), (ncclResult_t *)place);
    if (is("ncclCommMemStats")) return memory_statistic();
    if (is("ncclCommQueryProperties")) return properties();
    if (is("ncclTeamWorld")) return describe_team(CALL(ncclTeamWorld)(comm()));
    if (is("ncclTeamLsa")) return describe_team(CALL(ncclTeamLsa)(comm()));
    if (is("ncclTeamRail")) return describe_team(CALL(ncclTeamRail)(comm()));
    return ABSENT;
}
