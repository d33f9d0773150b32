#define _GNU_SOURCE
#include "hub.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "briefing.h"
#include "environment.h"
#include "last_error.h"

#define MAX_CONNECTIONS 1024

struct pooled {
    int connection;
    bool busy;
};

/* The mutex guards the pool, the quiet connection and the token. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct pooled pool[MAX_CONNECTIONS];
static int pool_size;
/* The connection on which calls may be quiet, or NULL. The next request of any thread goes behind them, on the same one. */
static struct pooled *quiet;
/* Each is 0 until it is first needed. */
static int64_t token;
static __thread int64_t thread_id;
static __thread void (*before_next_request)(void);

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

/* A child is a new client, and must not keep its parent's connections open. */
static void reset_in_child(void) {
    for (int i = 0; i < pool_size; i++) close(pool[i].connection);
    pool_size = 0;
    quiet = NULL;
    token = 0;
    thread_id = 0;
    before_next_request = NULL;
    unlock();
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock, unlock, reset_in_child); }

static int64_t this_thread(void) {
    if (thread_id == 0) thread_id = syscall(SYS_gettid);
    return thread_id;
}

/* The time tells apart two processes that have had the same id. */
static int64_t new_token(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)getpid() << 32 | now.tv_nsec;
}

static bool say_hello(int connection) {
    if (token == 0) token = new_token();
    const char *job_rank = read_variable(JOB_RANK_VARIABLE);
    struct hello_request hello = {
        .token = token,
        .job_rank = job_rank != NULL ? atol(job_rank) : -1,
        .supervised = read_variable(SUPERVISED_VARIABLE) != NULL,
    };
    struct envelope envelope = {.request = hello_request(&hello), .thread = this_thread()};
    struct reply reply;
    char *message;
    bool answered = connection_exchange(connection, &envelope, &reply, &message);
    free(message);
    return answered && reply.status == STATUS_OK;
}

/* Tells the hub that this process was refused a socket. That takes a socket, so a child does it, which can give up a descriptor.
 * The child is cloned with no signal for its exit, and so neither the program's fork handlers nor its waits see it. */
static void report_refused_socket(int refusal) {
    long child = syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (child != 0) {
        while (child > 0 && waitpid((pid_t)child, NULL, __WALL) < 0 && errno == EINTR) continue;
        return;
    }
    close(STDIN_FILENO);
    struct report_shortage_request report = {.is_connection = true, .code = refusal};
    struct envelope envelope = {.request = report_shortage_request(&report)};
    struct reply reply;
    char *message;
    int connection = connection_open(&refusal);
    if (connection >= 0 && say_hello(connection)) connection_exchange(connection, &envelope, &reply, &message);
    syscall(SYS_exit_group, 0);
}

/* Needs the mutex. Returns NULL if there is no idle connection, and no new one can be made. */
static struct pooled *idle_connection(void) {
    for (int i = 0; i < pool_size; i++)
        if (!pool[i].busy) return &pool[i];
    if (pool_size == MAX_CONNECTIONS) return NULL;
    int refusal;
    int connection = connection_open(&refusal);
    if (refusal != 0) report_refused_socket(refusal);
    if (connection < 0) return NULL;
    if (!say_hello(connection)) {
        close(connection);
        return NULL;
    }
    struct pooled *added = &pool[pool_size++];
    added->connection = connection;
    return added;
}

static struct pooled *borrow(void) {
    lock();
    struct pooled *borrowed = quiet != NULL ? quiet : idle_connection();
    quiet = NULL;
    if (borrowed != NULL) borrowed->busy = true;
    unlock();
    return borrowed;
}

static void give_back(struct pooled *borrowed, bool may_go_quiet) {
    lock();
    borrowed->busy = false;
    if (may_go_quiet) quiet = borrowed;
    unlock();
}

static struct reply no_hub(void) {
    static bool told;
    const char *text = "allcheck's mock libraries cannot reach their hub: start the program with \"allcheck mock -- PROGRAM\"";
    if (read_variable(ADDRESS_VARIABLE) != NULL) text = "allcheck's mock libraries cannot reach their hub: it has ended, or the host is out of descriptors";
    bool told_before = __atomic_exchange_n(&told, true, __ATOMIC_RELAXED);
    if (!told_before) fprintf(stderr, "%s\n", text);
    acmock_set_last_error(text);
    return (struct reply){.status = STATUS_NO_HUB, .fd = -1};
}

/* A failure is left for the request that follows to explain. */
static void tell(struct request request) {
    struct pooled *borrowed = borrow();
    if (borrowed == NULL) return;
    struct envelope envelope = {.request = request, .thread = this_thread()};
    struct reply reply;
    char *message;
    bool is_answered = connection_exchange(borrowed->connection, &envelope, &reply, &message);
    free(message);
    if (is_answered) give_back(borrowed, false);
}

__attribute__((destructor)) static void tell_of_exit(void) { brief_of_exit(tell); }

bool acmock_has_hub(void) {
    lock();
    bool is_connected = idle_connection() != NULL;
    unlock();
    if (!is_connected) {
        no_hub();
        return false;
    }
    brief_of_query(tell);
    return true;
}

void acmock_before_next_request(void (*announce)(void)) { before_next_request = announce; }

/* The caller frees the message, which is NULL if the reply has none. */
static struct reply ask(struct request request, site where, struct payload payload, char **message) {
    *message = NULL;
    void (*announce)(void) = before_next_request;
    before_next_request = NULL;
    if (announce != NULL) announce();
    brief_before(request, tell);

    struct pooled *borrowed = borrow();
    if (borrowed == NULL) return no_hub();
    struct envelope envelope = {.request = request, .thread = this_thread(), .site = where, .payload = payload};
    struct reply reply;
    if (!connection_exchange(borrowed->connection, &envelope, &reply, message)) {
        free(*message);
        *message = NULL;
        return no_hub(); /* the connection is out of step, so it stays busy for ever */
    }
    give_back(borrowed, reply.result.may_go_quiet);
    if (reply.status == STATUS_CRASH) raise(SIGKILL);
    return reply;
}

struct reply ask_for_text(struct request request, char **text) { return ask(request, NULL, (struct payload){.size = 0}, text); }

struct reply acmock_ask_with(struct request request, site where, struct payload payload) {
    char *message;
    struct reply reply = ask(request, where, payload, &message);
    if (message != NULL && reply.status != STATUS_NOT_READY) acmock_set_last_error(message);
    free(message);
    return reply;
}

struct reply acmock_ask(struct request request, site where) { return acmock_ask_with(request, where, (struct payload){.size = 0}); }

enum status acmock_enqueue(struct enqueue_request request) {
    lock();
    request.is_quiet = quiet != NULL && !request.in_progress && before_next_request == NULL;
    struct envelope envelope = {.request = enqueue_request(&request), .thread = this_thread()};
    bool is_sent = request.is_quiet && connection_send(quiet->connection, &envelope);
    unlock();
    if (!request.is_quiet) return acmock_ask(envelope.request, NULL).status;
    return is_sent ? STATUS_OK : no_hub().status;
}

/* glibc has this from 2.32. */
extern char __libc_single_threaded __attribute__((weak));

enum mode acmock_blocking(void) {
    bool is_alone = &__libc_single_threaded != NULL && __libc_single_threaded;
    return is_alone ? MODE_BLOCK_ALONE : MODE_BLOCK;
}
