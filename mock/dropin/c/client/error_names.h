/* The names and descriptions of all the results of the CUDA driver and runtime. Where both have a number, it means the same. */
#ifndef ALLCHECK_ERROR_NAMES_H
#define ALLCHECK_ERROR_NAMES_H

/* Each returns NULL for a number that its library does not have. */
const char *acmock_driver_error_name(int result);
const char *acmock_runtime_error_name(int result);

/* Describes a result, or returns NULL if it has no name. If the last error came with the result, that is the description. */
const char *acmock_error_description(int result);

#endif
