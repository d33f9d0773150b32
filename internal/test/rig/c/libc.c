/* The calls that NCCL makes to the C library which the rig changes: how it loads NVML, and how it waits. */
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "rig.h"

/* The handle of the fake NVML is the address of its table. */
static void *fake_dlopen(const char *file, int flags) {
    if (file != NULL && strstr(file, "libnvidia-ml") != NULL) return (void *)nvml_fakes;
    return dlopen(file, flags);
}

static void *fake_dlsym(void *handle, const char *name) {
    if (handle == nvml_fakes) return find_fake(nvml_fakes, name);
    return dlsym(handle, name);
}

/* While it connects, NCCL spins on its sockets, in several threads of each rank. With fewer cores than threads, the spinning
 * starves the peer that it waits for. So a call that finds nothing waits a moment. Every result is one that the real call could give. */

#define PAUSE_MICROSECONDS 1000

static const struct timespec pause_length = {.tv_nsec = PAUSE_MICROSECONDS * 1000};

/* Returns when the socket has input, or after the pause. */
static void await_input(int socket) {
    struct pollfd input = {.fd = socket, .events = POLLIN};
    ppoll(&input, 1, &pause_length, NULL);
}

static ssize_t fake_recv(int socket, void *data, size_t size, int flags) {
    ssize_t received = recv(socket, data, size, flags);
    if (received >= 0 || errno != EAGAIN) return received;
    await_input(socket);
    return recv(socket, data, size, flags);
}

static ssize_t fake_recvmsg(int socket, struct msghdr *message, int flags) {
    await_input(socket);
    return recvmsg(socket, message, flags);
}

static int fake_accept(int socket, __SOCKADDR_ARG address, socklen_t *size) {
    await_input(socket);
    return accept(socket, address, size);
}

/* NCCL waits for its own threads in sleeps of a microsecond. */
static int fake_usleep(useconds_t microseconds) { return usleep(microseconds == 1 ? PAUSE_MICROSECONDS : microseconds); }

static int fake_nanosleep(const struct timespec *duration, struct timespec *left) {
    bool is_microsecond = duration->tv_sec == 0 && duration->tv_nsec == 1000;
    return nanosleep(is_microsecond ? &pause_length : duration, left);
}

/* NCCL's proxy threads look for the order to stop after each poll of 500 ms, and every destroy waits for them. */
static int fake_poll(struct pollfd *sockets, nfds_t count, int milliseconds) {
    enum { PROXY_POLL = 500, SHORTER_POLL = 20 };
    return poll(sockets, count, milliseconds == PROXY_POLL ? SHORTER_POLL : milliseconds);
}

/* A suspend clears a copy on the host for each of NCCL's buffers. */
static void *fake_memset(void *start, int byte, size_t size) {
    if (size < BULK_BYTES || find_region(start).start == NULL) return memset(start, byte, size);
    fill_region(start, byte, size);
    return start;
}

const struct fake libc_fakes[] = {
    FAKE(dlopen),
    FAKE(dlsym),
    FAKE(recv),
    FAKE(recvmsg),
    FAKE(accept),
    FAKE(usleep),
    FAKE(nanosleep),
    FAKE(poll),
    FAKE(memset),
    {0},
};
