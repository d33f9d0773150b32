/* The conversation with the hub. Each request borrows a connection, so that one thread's wait holds up no other. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "mock.h"

#define MAX_CONNECTIONS 1024
#define MAX_ERROR 4096
/* The hub ends a wait at the timeout. This much later, it is taken for dead. */
#define HUB_PATIENCE_SECONDS 120

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct { int fd; bool busy; } connections[MAX_CONNECTIONS];
static int connection_count;
static int64_t token;
static __thread int64_t thread;
static char last_error[MAX_ERROR];

extern char __libc_single_threaded __attribute__((weak));

enum mode acmock_blocking(void) { return &__libc_single_threaded != NULL && __libc_single_threaded ? MODE_BLOCK_ALONE : MODE_BLOCK; }

const char *acmock_last_error(void) { return last_error; }

void acmock_set_last_error(const char *text) {
    pthread_mutex_lock(&lock);
    snprintf(last_error, sizeof last_error, "%s", text);
    pthread_mutex_unlock(&lock);
}

static void before_fork(void) { pthread_mutex_lock(&lock); }
static void after_fork(void) { pthread_mutex_unlock(&lock); }

/* A child is a new client, and must not keep its parent's connections open. */
static void in_child(void) {
    while (connection_count > 0) close(connections[--connection_count].fd);
    token = thread = 0;
    after_fork();
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(before_fork, after_fork, in_child); }

static bool send_all(int fd, const void *data, size_t size) {
    for (const char *next = data; size > 0;) {
        ssize_t sent = send(fd, next, size, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) return false;
        if (sent > 0) next += sent, size -= (size_t)sent;
    }
    return true;
}

static bool receive_all(int fd, void *data, size_t size, int *passed) {
    for (char *next = data; size > 0;) {
        union { struct cmsghdr header; char room[CMSG_SPACE(sizeof(int))]; } control;
        struct iovec part = {next, size};
        struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
        ssize_t received = recvmsg(fd, &message, MSG_CMSG_CLOEXEC);
        if (received < 0 && errno == EINTR) continue;
        if (received <= 0) return false;
        if (CMSG_FIRSTHDR(&message) != NULL) memcpy(passed, CMSG_DATA(&control.header), sizeof *passed);
        next += received, size -= (size_t)received;
    }
    return true;
}

static size_t length_of(site text) { return text ? strnlen(text, MAX_TEXT) : 0; }

static char *put(char *end, const int64_t *words, size_t count, const char *text) {
    int64_t length = (int64_t)length_of(text);
    end = mempcpy(end, words, count * sizeof *words);
    end = mempcpy(end, &length, sizeof length);
    return mempcpy(end, text ? text : "", (size_t)length);
}

static bool send_request(int fd, const struct request *r) {
    enum { REQUEST_WORDS = 7, CALL_WORDS = 14 };
    size_t size = (REQUEST_WORDS + 1) * 8 + length_of(r->site);
    for (size_t i = 0; i < r->call_count; i++) size += (CALL_WORDS + 1) * 8 + length_of(r->calls[i].site);
    char *start = malloc(size);
    if (start == NULL) return false;
    if (thread == 0) thread = syscall(SYS_gettid);
    char *end = put(start, (int64_t[]){r->op, r->args[0], r->args[1], r->args[2], r->args[3], thread, (int64_t)r->call_count}, REQUEST_WORDS, r->site);
    for (size_t i = 0; i < r->call_count; i++) {
        const struct call *c = &r->calls[i];
        int64_t words[CALL_WORDS] = {c->kind, c->comm, c->stream, c->send.buffer, c->send.offset, c->send.size,
                                     c->recv.buffer, c->recv.offset, c->recv.size, c->count, c->dtype, c->op, c->root, c->peer};
        end = put(end, words, CALL_WORDS, c->site);
    }
    bool sent = send_all(fd, start, (size_t)(end - start)) && (r->op != OP_WRITE || r->data == NULL || send_all(fd, r->data, (size_t)r->args[2]));
    free(start);
    return sent;
}

static bool receive_message(int fd, size_t length, bool keep) {
    int unused;
    char *message = length <= MAX_TEXT ? calloc(length + 1, 1) : NULL;
    bool received = message != NULL && receive_all(fd, message, length, &unused);
    if (received && keep) acmock_set_last_error(message);
    free(message);
    return received;
}

static bool exchange(int fd, const struct request *r, struct reply *reply) {
    int64_t words[4];
    if (!send_request(fd, r) || !receive_all(fd, words, sizeof words, &reply->fd)) return false;
    reply->status = (enum status)words[0];
    if (reply->status == STATUS_CRASH) raise(SIGKILL);
    memcpy(reply->values, &words[1], sizeof reply->values);
    if (reply->status != STATUS_OK) return receive_message(fd, (size_t)words[3], reply->status != STATUS_NOT_READY && r->op != OP_HELLO);
    return r->op != OP_READ || r->data == NULL || receive_all(fd, r->data, (size_t)r->args[2], &reply->fd);
}

static int dial(int64_t client) {
    const char *address = getenv("_ALLCHECK_MOCK_HUB"), *timeout = getenv("_ALLCHECK_MOCK_SECONDS");
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    if (address == NULL || timeout == NULL || address[0] != '@' || strlen(address) >= sizeof name.sun_path) return -1;
    strcpy(name.sun_path + 1, address + 1);
    struct timeval patience = {.tv_sec = atol(timeout) + HUB_PATIENCE_SECONDS};
    const char *job_rank = getenv("_ALLCHECK_JOB_RANK"); /* allcheck's own ranks give it, since they may be rerun in a subgroup */
    struct reply reply = {.fd = -1};
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
        connect(fd, (struct sockaddr *)&name, (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(address))) == 0 &&
        exchange(fd, &(struct request){.op = OP_HELLO, .args = {client, 0, job_rank != NULL ? atol(job_rank) : -1, getenv("_ALLCHECK_SUPERVISED") != NULL}}, &reply) &&
        reply.status == STATUS_OK)
        return fd;
    if (fd >= 0) close(fd);
    return -1;
}

/* Returns an index into connections, or -1. A hello's message is not kept, so it does not take the lock again. */
static int borrow(void) {
    pthread_mutex_lock(&lock);
    int index = 0;
    while (index < connection_count && connections[index].busy) index++;
    if (index == connection_count) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        if (token == 0) token = (int64_t)getpid() << 32 | now.tv_nsec;
        int fd = index < MAX_CONNECTIONS ? dial(token) : -1;
        if (fd >= 0) connections[connection_count++].fd = fd;
        else index = -1;
    }
    if (index >= 0) connections[index].busy = true;
    pthread_mutex_unlock(&lock);
    return index;
}

static void give_back(int index) {
    pthread_mutex_lock(&lock);
    connections[index].busy = false;
    pthread_mutex_unlock(&lock);
}

static enum status no_hub(void) {
    static bool told;
    const char *text = "allcheck's mock libraries cannot reach their hub: start the program with \"allcheck mock -- PROGRAM\"";
    if (!__atomic_exchange_n(&told, true, __ATOMIC_RELAXED)) fprintf(stderr, "%s\n", text);
    acmock_set_last_error(text);
    return STATUS_NO_HUB;
}

bool acmock_has_hub(void) {
    int index = borrow();
    if (index >= 0) give_back(index);
    else no_hub();
    return index >= 0;
}

struct reply acmock_send(const struct request *request) {
    struct reply reply = {.fd = -1};
    int index = borrow();
    if (index >= 0 && exchange(connections[index].fd, request, &reply)) give_back(index);
    else reply.status = no_hub(); /* a connection that is out of step stays busy for ever */
    return reply;
}

static void tell(bool unsupported, const char *before, site where, const char *after) {
    char *text;
    if (asprintf(&text, "%s%s%s%s", before, length_of(where) > 0 ? ", at " : "", where ? where : "", after) < 0) abort();
    ASK(OP_REPORT, text, unsupported, acmock_current());
    free(text);
}

void acmock_report(site where, const char *format, ...) {
    char what[MAX_ERROR];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    tell(false, what, where, "");
}

void acmock_unsupported(site where, const char *what, const char *advice) {
    char before[256], after[256] = "";
    snprintf(before, sizeof before, "the mock does not support %s", what);
    if (advice != NULL) snprintf(after, sizeof after, ": %s", advice);
    tell(true, before, where, after);
}
