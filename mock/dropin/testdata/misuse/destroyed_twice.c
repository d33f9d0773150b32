/* want: ^rank 1: destroy at ranks.h:\d+: the communicator was already destroyed at @1 */
#include "../ranks.h"

static void body(struct rank *r) {
    CHECK(ncclCommDestroy(r->comm)); /* @1 */
    if (!r->odd) r->comm = NULL;
}
