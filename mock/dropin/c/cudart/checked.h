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

/* Exports a function of the same file under another name too, whatever the header declares for that. */
#define ALSO_NAMED(function, name) extern __typeof__(function) function##_also __asm__(#name) __attribute__((alias(#function)))

#endif
