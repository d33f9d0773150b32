/* What the programs of this folder share. Each prints what is not as it expects, and so nothing if all is well. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>

#define EXPECT(condition) expect((condition) != 0, 1, #condition, __LINE__)
#define GIVES(result, call) expect((int)(call), (int)(result), #call, __LINE__)
#define OK(call) GIVES(0, call)

enum { COUNT = 16, BYTES = COUNT * sizeof(int) };

static void expect(int got, int wanted, const char *text, int line) {
    if (got != wanted) printf("line %d: %s gave %d, want %d\n", line, text, got, wanted);
}

static inline void add_one(void *counter) { ++*(int *)counter; }
static inline void post(void *semaphore) { sem_post((sem_t *)semaphore); }
static inline void await_post(void *semaphore) { sem_wait((sem_t *)semaphore); }

static inline void on_another_thread(void *(*function)(void *)) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, function, NULL));
    OK(pthread_join(thread, NULL));
}
