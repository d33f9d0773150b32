/* The shapes of a function of the driver whose work is all the client's. Each macro gives the result of its checks if they fail.
 * Otherwise it makes the call, which gives a status, and gives the result for that. */
#ifndef ALLCHECK_CUDA_CHECKED_H
#define ALLCHECK_CUDA_CHECKED_H

#include "contexts.h"

#define AFTER(check, call) \
    ({ \
        CUresult checked = (check); \
        checked != CUDA_SUCCESS ? checked : driver_result(call); \
    })

/* For a call that acts on the thread's context. */
#define IN_CONTEXT(are_valid, call) AFTER(check_arguments(are_valid), call)
/* For a call whose handles know their context, so that the thread needs none. */
#define CHECKED(are_valid, call) AFTER(check_started(are_valid), call)
/* For a call on a stream, which is the context's if it is a default stream. */
#define ON_STREAM(stream, are_valid, call) AFTER(check_stream(stream, are_valid), call)

#endif
