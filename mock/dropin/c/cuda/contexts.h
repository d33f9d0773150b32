/* Which context is current, and the checks of a call that needs one. A CUcontext points at the client's struct context. */
#ifndef ALLCHECK_CUDA_CONTEXTS_H
#define ALLCHECK_CUDA_CONTEXTS_H

#include "devices.h"

/* Returns CUDA_SUCCESS if the driver is started, and the thread has a current context that is active. It reports one that has ended. */
HIDDEN CUresult check_context(void);
/* The same, if the caller's arguments are valid too. */
HIDDEN CUresult check_arguments(bool are_valid);
/* The same for a default stream. Any other stream has a context of its own, and needs no current one. */
HIDDEN CUresult check_stream(CUstream stream, bool arguments_are_valid);

/* Sets *context to the one that the handle stands for or, if that is NULL, to the current one. It may be inactive.
 * Returns CUDA_SUCCESS if the driver is started, there is such a context, and the caller's other arguments are valid. */
HIDDEN CUresult find_context(CUcontext handle, bool arguments_are_valid, struct context **context);
/* The same, if the context is active too. It reports one that has ended. */
HIDDEN CUresult find_active_context(CUcontext handle, bool arguments_are_valid, struct context **context);

/* Returns -1 for anything but an active context. */
HIDDEN int gpu_of_context(CUcontext handle);

#endif
