/* The names and descriptions of all the results of the CUDA driver and runtime. Where both have a number, it means the same. */
#ifndef ALLCHECK_ERROR_NAMES_H
#define ALLCHECK_ERROR_NAMES_H

/* Each returns NULL for a number that its library does not have. */
const char *acmock_driver_error_name(int result);
const char *acmock_runtime_error_name(int result);

/* Describes a result that has a name. For one of which the hub may have said more, that is the last error. */
const char *acmock_error_description(int result);

#endif
