/* The rig's NCCL API: polling. What a call makes later, such as a child or a window, reaches the program once both libraries have made theirs. */
#include <pthread.h>
#include <stdlib.h>

#include "api.h"

struct output {
    struct pair *pair;
    void (*deliver)(void *);
    void *argument;
    struct output *next;
};

/* Guards every pair's outputs, since any thread may poll. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static ncclResult_t ask_both(const struct pair *pair, ncclResult_t *state) {
    ncclResult_t result = from_real(real.ncclCommGetAsyncError(pair->real, state));
    if (result != ncclSuccess) return result;

    ncclResult_t dropin_state = ncclSuccess;
    if (pair->dropin != NULL) result = from_dropin(dropin.ncclCommGetAsyncError(pair->dropin, &dropin_state));
    *state = combine(*state, dropin_state);
    return result;
}

/* The caller holds the lock. */
static void deliver_all(struct pair *pair) {
    while (pair->outputs != NULL) {
        struct output *output = pair->outputs;
        output->deliver(output->argument);
        __atomic_store_n(&pair->outputs, output->next, __ATOMIC_RELEASE);
        free(output);
    }
}

EXPORT ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state) {
    struct pair *pair = pair_of(comm);
    if (__atomic_load_n(&pair->outputs, __ATOMIC_ACQUIRE) == NULL) return ask_both(pair, state);

    pthread_mutex_lock(&lock);
    ncclResult_t result = ask_both(pair, state);
    if (result == ncclSuccess && *state == ncclSuccess) deliver_all(pair);
    pthread_mutex_unlock(&lock);
    return result;
}

/* A failure of the communicator is left for the program's own poll to find. */
static ncclResult_t expect_output(void *argument) {
    struct output *output = argument;
    struct pair *pair = output->pair;
    pthread_mutex_lock(&lock);
    output->next = pair->outputs;
    __atomic_store_n(&pair->outputs, output, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&lock);

    ncclResult_t state;
    ncclCommGetAsyncError((ncclComm_t)pair, &state);
    return ncclSuccess;
}

void deliver_when_idle(struct pair *pair, void (*deliver)(void *), void *argument) {
    struct output *output = allocate(sizeof *output);
    *output = (struct output){.pair = pair, .deliver = deliver, .argument = argument};
    after_group(expect_output, output);
}
