#include "errors.h"

#define CHECK_RESULT(name, value, driver, hip, runtime) _Static_assert(runtime == (value), #runtime);
GPU_RESULTS(CHECK_RESULT)

static __thread cudaError_t last_error;

cudaError_t runtime_error(cudaError_t error) {
    if (error != cudaSuccess && error != cudaErrorNotReady) last_error = error;
    return error;
}

cudaError_t runtime_result(enum status status) { return runtime_error((cudaError_t)acmock_gpu_result(status)); }

cudaError_t check_runtime(void) { return check_arguments(true); }

cudaError_t check_arguments(bool are_valid) {
    if (!acmock_has_gpus()) return runtime_error(cudaErrorNoDevice);
    if (!are_valid) return runtime_error(cudaErrorInvalidValue);
    return cudaSuccess;
}

cudaError_t check_device(int ordinal, bool arguments_are_valid) {
    if (!acmock_has_gpus()) return runtime_error(cudaErrorNoDevice);
    if (acmock_gpu_of(ordinal) < 0) return runtime_error(cudaErrorInvalidDevice);
    if (!arguments_are_valid) return runtime_error(cudaErrorInvalidValue);
    return cudaSuccess;
}

cudaError_t cudaPeekAtLastError(void) { return last_error; }

cudaError_t cudaGetLastError(void) {
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorString(cudaError_t error) { return acmock_gpu_error_text((int)error); }

#define NAME_RESULT(name, value, driver, hip, runtime) {runtime, #runtime},
static const struct {
    cudaError_t error;
    const char *name;
} error_names[] = {GPU_RESULTS(NAME_RESULT)};

const char *cudaGetErrorName(cudaError_t error) {
    for (size_t i = 0; i < sizeof error_names / sizeof *error_names; i++)
        if (error_names[i].error == error) return error_names[i].name;
    return "unrecognized error code";
}
