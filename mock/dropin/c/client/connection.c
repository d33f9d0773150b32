#define _GNU_SOURCE
#include "connection.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "environment.h"

/* Most frames fit this much of the stack. */
#define SMALL_FRAME 1024

/* A call on the socket gives up after this long, so that the silence can be counted. */
static const struct timeval nap = {.tv_sec = 1};

/* The number of naps for which the hub may be silent. Every thread stores the same value. */
static long silence_limit;

static __thread bool is_patient;

void connection_be_patient(void) { is_patient = true; }

static bool set_naps(int connection) {
    if (setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &nap, sizeof nap) != 0) return false;
    return setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &nap, sizeof nap) == 0;
}

/* Whether job control or a debugger has stopped the process at the other end. */
static bool is_peer_stopped(int connection) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return false;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/stat", (int)peer.pid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    char start[128] = {0};
    ssize_t length = read(file, start, sizeof start - 1);
    close(file);
    /* The file begins "PID (NAME) STATE", and only the name may hold a bracket. */
    const char *name_end = length > 0 ? strrchr(start, ')') : NULL;
    return name_end != NULL && (strncmp(name_end, ") T", 3) == 0 || strncmp(name_end, ") t", 3) == 0);
}

/* Says whether to repeat a call on the socket that has just failed, and counts it in *silent_naps if the hub was silent.
 * A nap counts once however long this process was stopped in it, and not at all if the hub is stopped. */
static bool should_retry(int connection, long *silent_naps) {
    if (errno == EINTR) return true;
    if (errno == EFAULT) raise(SIGSEGV); /* the payload is the program's bad pointer, on which a memcpy would have crashed too */
    if (errno != EAGAIN) return false;
    if (is_patient) return true;
    if (!is_peer_stopped(connection)) ++*silent_naps;
    return *silent_naps < __atomic_load_n(&silence_limit, __ATOMIC_RELAXED);
}

/* The address is that of an abstract socket, with "@" in place of its leading zero byte. */
static bool connect_abstract(int connection, const char *address) {
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    size_t length = strlen(address);
    if (address[0] != '@' || length >= sizeof name.sun_path) return false;
    strcpy(name.sun_path + 1, address + 1);
    long silent_naps = 0;
    while (connect(connection, (struct sockaddr *)&name, (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)) != 0)
        if (!should_retry(connection, &silent_naps)) return false;
    return true;
}

int connection_open(int *refusal) {
    *refusal = 0;
    const char *address = read_variable(ADDRESS_VARIABLE);
    const char *seconds = read_variable(SILENCE_VARIABLE);
    if (address == NULL || seconds == NULL) return -1;
    __atomic_store_n(&silence_limit, atol(seconds) / nap.tv_sec, __ATOMIC_RELAXED);
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0) {
        *refusal = errno;
        return -1;
    }
    if (!set_naps(connection) || !connect_abstract(connection, address)) {
        close(connection);
        return -1;
    }
    return connection;
}

static bool send_all(int connection, const void *data, size_t size) {
    const char *next = data;
    long silent_naps = 0;
    while (size > 0) {
        ssize_t sent = send(connection, next, size, MSG_NOSIGNAL);
        if (sent < 0 && should_retry(connection, &silent_naps)) continue;
        if (sent < 0) return false;
        next += sent;
        size -= (size_t)sent;
    }
    return true;
}

/* Notes in the reply any descriptor that comes with the bytes. */
static bool receive_all(int connection, void *data, size_t size, struct reply *reply) {
    char *next = data;
    long silent_naps = 0;
    while (size > 0) {
        union {
            struct cmsghdr header;
            char room[CMSG_SPACE(sizeof(int))];
        } control;
        struct iovec part = {.iov_base = next, .iov_len = size};
        struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
        ssize_t received = recvmsg(connection, &message, MSG_CMSG_CLOEXEC);
        if (received < 0 && should_retry(connection, &silent_naps)) continue;
        if (received <= 0) return false;
        if (CMSG_FIRSTHDR(&message) != NULL) memcpy(&reply->fd, CMSG_DATA(&control.header), sizeof reply->fd);
        if (message.msg_flags & MSG_CTRUNC) reply->lost_fd = true;
        next += received;
        size -= (size_t)received;
    }
    return true;
}

bool connection_send(int connection, const struct envelope *envelope) {
    char small[SMALL_FRAME];
    struct frame frame = {.bytes = small, .room = sizeof small};
    put_request(&frame, envelope->request, envelope->thread, envelope->site);
    if (frame.size <= frame.room) return send_all(connection, frame.bytes, frame.size);

    struct frame large = {.bytes = malloc(frame.size), .room = frame.size};
    if (large.bytes == NULL) return false;
    put_request(&large, envelope->request, envelope->thread, envelope->site);
    bool sent = send_all(connection, large.bytes, large.size);
    free(large.bytes);
    return sent;
}

static bool is_valid(const struct reply_head *head) {
    if (head->message_length < 0 || head->message_length > MAX_TEXT) return false;
    return head->size == (int64_t)(sizeof *head - sizeof head->size) + head->message_length;
}

static bool receive_reply(int connection, struct reply *reply, char **message) {
    struct reply_head head;
    if (!receive_all(connection, &head, sizeof head, reply) || !is_valid(&head)) return false;
    reply->status = (enum status)head.status;
    reply->result = head.result;
    if (head.message_length == 0) return true;
    *message = calloc((size_t)head.message_length + 1, 1);
    return *message != NULL && receive_all(connection, *message, (size_t)head.message_length, reply);
}

bool connection_exchange(int connection, const struct envelope *envelope, struct reply *reply, char **message) {
    const struct payload *payload = &envelope->payload;
    *reply = (struct reply){.fd = -1};
    *message = NULL;
    if (!connection_send(connection, envelope)) return false;
    if (payload->outgoing != NULL && !send_all(connection, payload->outgoing, payload->size)) return false;
    if (!receive_reply(connection, reply, message)) return false;
    if (payload->incoming == NULL || reply->status != STATUS_OK) return true;
    return receive_all(connection, payload->incoming, payload->size, reply);
}
