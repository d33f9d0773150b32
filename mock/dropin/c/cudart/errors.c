#include "errors.h"

#include "../client/context_end.h"
#include "../client/error_names.h"
#include "../client/tests.h"

#define CHECK_RESULT(name, value, driver, hip, runtime) _Static_assert(runtime == (value), #runtime);
GPU_RESULTS(CHECK_RESULT)

static __thread cudaError_t last_error;
/* The test in which it arose. It does not reach the next one. */
static __thread uint64_t last_error_test;

cudaError_t runtime_error(cudaError_t error) {
    if (error == cudaSuccess || error == cudaErrorNotReady) return error;
    acmock_note_result((int)error);
    last_error = error;
    last_error_test = acmock_test_id();
    return error;
}

cudaError_t runtime_result(enum status status) { return runtime_error((cudaError_t)acmock_gpu_result(status)); }

cudaError_t check_driver(bool arguments_are_valid) {
    acmock_begin_call();
    if (!acmock_has_gpus()) return runtime_error(cudaErrorNoDevice);
    acmock_start_driver();
    if (!arguments_are_valid) return runtime_error(cudaErrorInvalidValue);
    return cudaSuccess;
}

cudaError_t check_device(int ordinal, bool arguments_are_valid) {
    cudaError_t error = check_driver(true);
    if (error != cudaSuccess) return error;
    if (acmock_gpu_of(ordinal) < 0) return runtime_error(cudaErrorInvalidDevice);
    if (!arguments_are_valid) return runtime_error(cudaErrorInvalidValue);
    return cudaSuccess;
}

cudaError_t check_runtime(void) { return check_arguments(true); }

cudaError_t check_arguments(bool are_valid) {
    cudaError_t error = check_driver(are_valid);
    if (error != cudaSuccess) return error;
    acmock_start_runtime();
    struct context *context = acmock_context();
    if (context->is_primary || context->is_active) return cudaSuccess;
    acmock_refuse_ended_context(context);
    return runtime_error(cudaErrorContextIsDestroyed);
}

cudaError_t cudaPeekAtLastError(void) {
    bool is_of_earlier_test = last_error != cudaSuccess && last_error_test != acmock_test_id();
    return is_of_earlier_test ? cudaSuccess : last_error;
}

cudaError_t cudaGetLastError(void) {
    cudaError_t error = cudaPeekAtLastError();
    last_error = cudaSuccess;
    return error;
}

#define UNKNOWN_ERROR "unrecognized error code"

const char *cudaGetErrorName(cudaError_t error) {
    const char *name = acmock_runtime_error_name((int)error);
    return name != NULL ? name : UNKNOWN_ERROR;
}

const char *cudaGetErrorString(cudaError_t error) {
    return acmock_runtime_error_name((int)error) != NULL ? acmock_error_description((int)error) : UNKNOWN_ERROR;
}
