/* want: ^rank 1: deregister at @2: the registration was already withdrawn at @1 */
#include "../ranks.h"

static void body(struct rank *r) {
    void *handle;
    CHECK(ncclCommRegister(r->comm, r->send, BYTES, &handle));
    CHECK(ncclCommDeregister(r->comm, handle)); /* @1 */
    if (r->odd) CHECK(ncclCommDeregister(r->comm, handle)); /* @2 */
}
