/* The shape of a function of the runtime whose work is all the client's. */
#ifndef ALLCHECK_CUDART_CHECKED_H
#define ALLCHECK_CUDART_CHECKED_H

#include "errors.h"

/* Gives the error of check_arguments, or else makes the call, which gives a status, and gives the error for that. */
#define CHECKED(are_valid, call) \
    ({ \
        cudaError_t checked = check_arguments(are_valid); \
        checked != cudaSuccess ? checked : runtime_result(call); \
    })

#endif
