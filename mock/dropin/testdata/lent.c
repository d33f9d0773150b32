/* Two threads give the mock the same tensor of PyTorch's at once, and both find that it is not lent yet. */
#include <cuda_runtime.h>
#include <pthread.h>
#include <stdio.h>

#include "client/lent_memory.h"
#include "client/memory.h"

static char tensor[64];
static pthread_barrier_t both_are_lending;

static bool lend(const void *pointer, char **start, size_t *size) {
    pthread_barrier_wait(&both_are_lending);
    *start = tensor;
    *size = sizeof tensor;
    return pointer == tensor;
}

static void *locate(void *range) {
    *(struct range *)range = acmock_locate(tensor);
    return NULL;
}

static const char *state(void) { return acmock_location(tensor) == LOCATION_HOST ? "lent" : "not lent"; }

int main(void) {
    if (cudaSetDevice(0) != cudaSuccess) return 1;
    pthread_barrier_init(&both_are_lending, NULL, 2);
    acmock_set_lender(lend);

    pthread_t other;
    struct range ranges[2];
    if (pthread_create(&other, NULL, locate, &ranges[0]) != 0) return 1;
    locate(&ranges[1]);
    pthread_join(other, NULL);
    printf("%s, as %s\n", state(), ranges[0].buffer == ranges[1].buffer ? "one buffer" : "two buffers");

    acmock_take_back(tensor);
    printf("%s\n", state());
    return 0;
}
