#define _GNU_SOURCE
#include "connection.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

/* Most frames fit this much of the stack. */
#define SMALL_FRAME 1024

static bool limit_silence(int connection, long seconds) {
    struct timeval limit = {.tv_sec = seconds};
    if (setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) != 0) return false;
    return setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0;
}

/* The address is that of an abstract socket, with "@" in place of its leading zero byte. */
static bool connect_abstract(int connection, const char *address) {
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    size_t length = strlen(address);
    if (address[0] != '@' || length >= sizeof name.sun_path) return false;
    strcpy(name.sun_path + 1, address + 1);
    return connect(connection, (struct sockaddr *)&name, (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)) == 0;
}

int connection_open(void) {
    const char *address = getenv(ADDRESS_VARIABLE);
    const char *seconds = getenv(SILENCE_VARIABLE);
    if (address == NULL || seconds == NULL) return -1;
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0) return -1;
    if (!limit_silence(connection, atol(seconds)) || !connect_abstract(connection, address)) {
        close(connection);
        return -1;
    }
    return connection;
}

static bool send_all(int connection, const void *data, size_t size) {
    const char *next = data;
    while (size > 0) {
        ssize_t sent = send(connection, next, size, MSG_NOSIGNAL);
        if (sent < 0 && errno == EINTR) continue;
        if (sent < 0) return false;
        next += sent;
        size -= (size_t)sent;
    }
    return true;
}

/* Sets *passed if a descriptor comes with the bytes. */
static bool receive_all(int connection, void *data, size_t size, int *passed) {
    char *next = data;
    while (size > 0) {
        union {
            struct cmsghdr header;
            char room[CMSG_SPACE(sizeof(int))];
        } control;
        struct iovec part = {.iov_base = next, .iov_len = size};
        struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
        ssize_t received = recvmsg(connection, &message, MSG_CMSG_CLOEXEC);
        if (received < 0 && errno == EINTR) continue;
        if (received <= 0) return false;
        if (CMSG_FIRSTHDR(&message) != NULL) memcpy(passed, CMSG_DATA(&control.header), sizeof *passed);
        next += received;
        size -= (size_t)received;
    }
    return true;
}

static bool send_request(int connection, const struct envelope *envelope) {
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
    if (!receive_all(connection, &head, sizeof head, &reply->fd) || !is_valid(&head)) return false;
    reply->status = (enum status)head.status;
    reply->result = head.result;
    if (head.message_length == 0) return true;
    *message = calloc((size_t)head.message_length + 1, 1);
    return *message != NULL && receive_all(connection, *message, (size_t)head.message_length, &reply->fd);
}

bool connection_exchange(int connection, const struct envelope *envelope, struct reply *reply, char **message) {
    const struct payload *payload = &envelope->payload;
    *reply = (struct reply){.fd = -1};
    *message = NULL;
    if (!send_request(connection, envelope)) return false;
    if (payload->outgoing != NULL && !send_all(connection, payload->outgoing, payload->size)) return false;
    if (!receive_reply(connection, reply, message)) return false;
    if (payload->incoming == NULL || reply->status != STATUS_OK) return true;
    return receive_all(connection, payload->incoming, payload->size, &reply->fd);
}
