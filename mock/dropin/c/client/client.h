/* liballcheck-mock.so: the client of the hub, and all else that the drop-in libraries share.
 *
 * It is a library of its own, so that a process has one copy of its state. Its names are visible to the program, hence their prefix.
 * Every function may be called from any thread. A child of fork is a new client, which owns nothing of its parent's.
 *
 * The other libraries include this header. The files of this folder include only the headers that they need. */
#ifndef ALLCHECK_CLIENT_H
#define ALLCHECK_CLIENT_H

#include "../attributes.h"
#include "copies.h"
#include "events.h"
#include "exit_status.h"
#include "gpus.h"
#include "hub.h"
#include "last_error.h"
#include "memory.h"
#include "report.h"
#include "results.h"
#include "site.h"
#include "streams.h"

#endif
