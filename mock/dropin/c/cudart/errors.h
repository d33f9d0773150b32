/* The runtime's errors. Each function here notes the error that it returns as the thread's last, as the runtime's own do. */
#ifndef ALLCHECK_CUDART_ERRORS_H
#define ALLCHECK_CUDART_ERRORS_H

#include "api.h"

/* Returns the error. */
HIDDEN cudaError_t runtime_error(cudaError_t error);
/* Returns the error that stands for a reply's status. */
HIDDEN cudaError_t runtime_result(enum status status);

/* Starts the driver, for a call that needs no context. Returns cudaSuccess if a GPU is visible, and the caller's arguments are valid. */
HIDDEN cudaError_t check_driver(bool arguments_are_valid);
/* The same, if the ordinal is a visible GPU's too. */
HIDDEN cudaError_t check_device(int ordinal, bool arguments_are_valid);

/* Gives the thread a current context, as acmock_start_runtime does. Returns cudaSuccess if it has one, and reports one that is destroyed. */
HIDDEN cudaError_t check_runtime(void);
/* The same, if the caller's arguments are valid too. */
HIDDEN cudaError_t check_arguments(bool are_valid);

#endif
