/* want: ^deadlock: every thread of the program is blocked, and a connect at @1 cannot end: rank 1 never joined.*ncclGroupStart */
#define RANKS 1
#include "../ranks.h"

static void body(struct rank *r) {
    ncclComm_t comms[2];
    CHECK(ncclGetUniqueId(&id));
    if (!r->wrong) CHECK(ncclGroupStart());
    for (int i = 0; i < 2; i++) CHECK(cudaSetDevice(i) || ncclCommInitRank(&comms[i], 2, id, i)); /* @1 */
    if (!r->wrong) CHECK(ncclGroupEnd());
    CHECK(ncclCommDestroy(comms[0]) || ncclCommDestroy(comms[1]));
}
