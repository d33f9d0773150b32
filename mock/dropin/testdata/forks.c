/* Forks while another thread is inside a call, and makes the same call in the child. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

#include "machine_cases.h"

enum { FORKS = 8, PATIENCE_SECONDS = 20 };

static void (*call)(void);
static atomic_int calls_made;
static atomic_bool should_stop;

static void *keep_calling(void *unused) {
    while (!should_stop) {
        call();
        calls_made++;
    }
    return unused;
}

static void fork_during(void (*function)(void)) {
    pthread_t thread;
    call = function;
    OK(pthread_create(&thread, NULL, keep_calling, NULL));
    for (int i = 0; i < FORKS; i++) {
        for (int seen = calls_made; calls_made == seen;) usleep(100);
        pid_t child = fork();
        if (child == 0) {
            alarm(PATIENCE_SECONDS);
            call();
            _exit(0);
        }
        int status;
        IS(waitpid(child, &status, 0), child);
        OK(status);
    }
    should_stop = true;
    OK(pthread_join(thread, NULL));
}

static void register_memory(void) {
    static __thread char bytes[64];
    OK(cudaHostRegister(bytes, sizeof bytes, 0));
    OK(cudaHostUnregister(bytes));
}

static void advise(void) {
    enum { SIZE = 1 << 20, TIMES = 200 };
    static const struct cudaMemLocation host = {.type = cudaMemLocationTypeHost};
    void *memory;
    OK(cudaMallocManaged(&memory, SIZE, cudaMemAttachGlobal));
    for (int i = 0; i < TIMES; i++) OK(cudaMemAdvise(memory, SIZE, cudaMemAdviseSetReadMostly, host));
    OK(cudaFree(memory));
}

static void during_a_registration(void) { fork_during(register_memory); }

static void during_advice(void) { fork_during(advise); }

int main(int argc, char **argv) {
    static const struct named_case cases[] = {CASE(during_a_registration), CASE(during_advice), {NULL, NULL}};
    return run_case(cases, argc, argv);
}
