/* want: ^rank 1: a copy's kind says that its destination is device memory, and it is not, at @1 */
#include "../ranks.h"

static void body(struct rank *r) {
    int first = -1;
    CHECK(cudaMemcpy(&first, r->send, sizeof first, r->odd ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost)); /* @1 */
    CHECK(first != r->number);
}
