/* Requests to the hub. Each borrows a connection of its own, so that one thread's wait holds up no other. */
#ifndef ALLCHECK_HUB_H
#define ALLCHECK_HUB_H

#include <stdbool.h>

#include "connection.h"
#include "site.h"

/* Makes the request NAME of protocol.h, with the fields that follow, and gives its struct reply:
 *
 *     ASK(sync_stream, where, .stream = handle, .mode = MODE_POLL).status
 */
#define ASK(name, where, ...) acmock_ask(name##_request(&(struct name##_request){__VA_ARGS__}), (where))

/* Sends a request, and waits for its reply. The message of a failure becomes the last error.
 * If the hub cannot be reached, the status is STATUS_NO_HUB. If an injected fault says so, it kills the process. */
struct reply acmock_ask(struct request request, site where);
/* The same, for a request that has raw bytes. */
HIDDEN struct reply acmock_ask_with(struct request request, site where, struct payload payload);
/* The same, but it gives the reply's whole message, or NULL, and leaves the last error alone. The caller frees the text. */
HIDDEN struct reply ask_for_text(struct request request, char **text);

/* Issues a group of calls. In a long run of those the hub may let a rank of the harness send them with no reply: the status is
 * then STATUS_OK, and a later request gets any failure. */
enum status acmock_enqueue(struct enqueue_request request);

/* Has this thread call the function once, just before its next request. The function may make requests itself. NULL cancels it. */
void acmock_before_next_request(void (*announce)(void));

/* Connects if need be, and returns whether that worked. The first failure of a process is explained on stderr.
 * A query that makes no request calls it all the same, so that a run which makes nothing but queries can name them. */
bool acmock_has_hub(void);

/* The mode in which to wait: MODE_BLOCK_ALONE while the process has never had a second thread, and otherwise MODE_BLOCK. */
enum mode acmock_blocking(void);

#endif
