/* One socket to the hub, which carries one request at a time. */
#ifndef ALLCHECK_CONNECTION_H
#define ALLCHECK_CONNECTION_H

#include <stdbool.h>

#include "../attributes.h"
#include "../protocol.h"

/* The raw bytes that go with a request. At most one of the pointers is set. */
struct payload {
    /* These are sent after the request. */
    const void *outgoing;
    /* These are received after the reply, if that is a success. */
    void *incoming;
    size_t size;
};

/* A request, with who makes it and where. */
struct envelope {
    struct request request;
    int64_t thread;
    const char *site;
    struct payload payload;
};

struct reply {
    enum status status;
    struct result result;
    /* The descriptor that came with the reply, or -1. */
    int fd;
    /* Set if one came, and this process had no room for it. */
    bool lost_fd;
};

/* Connects to the hub that the environment names. Returns the socket, or -1.
 * Sets *refusal to the errno if the host would not give a socket, and otherwise to 0. */
HIDDEN int connection_open(int *refusal);

/* Lets the hub be silent for any time towards this thread. */
HIDDEN void connection_be_patient(void);

/* Sends a request that gets no reply. Returns false as connection_exchange does. */
HIDDEN bool connection_send(int connection, const struct envelope *envelope);

/* Sends a request and waits for its reply. If the reply has a message, *message is set to a copy that the caller frees.
 * Returns false if the hub is gone, is silent for too long or sends no valid reply. The connection is then of no more use. */
HIDDEN bool connection_exchange(int connection, const struct envelope *envelope, struct reply *reply, char **message);

#endif
