#include "error_names.h"

#include <stdbool.h>
#include <stddef.h>

#include "../include/allcheck/driver_errors.h"
#include "last_error.h"

static const struct error {
    int result;
    const char *driver_name, *runtime_name, *words;
} errors[] = {
#include "error_list.h"
};

static struct error find(int result) {
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (errors[i].result == result) return errors[i];
    return (struct error){.result = result};
}

const char *acmock_driver_error_name(int result) { return find(result).driver_name; }

const char *acmock_runtime_error_name(int result) { return find(result).runtime_name; }

/* Whether the mock gives this result together with a message. */
static bool comes_with_message(int result) {
    switch (result) {
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_OUT_OF_MEMORY:
    case CUDA_ERROR_INVALID_HANDLE:
    case CUDA_ERROR_ILLEGAL_STATE:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_NOT_PERMITTED:
    case CUDA_ERROR_NOT_SUPPORTED: return true;
    default: return result >= CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED && result <= CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    }
}

const char *acmock_error_description(int result) {
    const char *last = last_error_for(result);
    if (comes_with_message(result) && last[0] != 0) return last;
    switch (result) {
    case CUDA_SUCCESS: return "no error";
    case CUDA_ERROR_NOT_INITIALIZED: return "the driver has not been initialized";
    case CUDA_ERROR_NO_DEVICE: return "no mock GPU is visible";
    case CUDA_ERROR_INVALID_DEVICE: return "no such device";
    case CUDA_ERROR_INVALID_CONTEXT: return "the thread has no current context, or the context is not valid";
    default: return find(result).words;
    }
}
