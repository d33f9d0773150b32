/* The message of the process's last failure, which ncclGetLastError and cudaGetErrorString give. */
#ifndef ALLCHECK_LAST_ERROR_H
#define ALLCHECK_LAST_ERROR_H

#include "../attributes.h"

/* The room for a message. A longer one is cut. */
#define MAX_ERROR 4096

/* Returns "" if nothing has failed in the running test. As in NCCL, the next failure on any thread overwrites the text. */
const char *acmock_last_error(void);
void acmock_set_last_error(const char *text);

/* A function of CUDA's or HIP's calls the first as it begins, and passes its result through the second.
 * That ties a message which it has set in between to that result. */
void acmock_begin_call(void);
int acmock_note_result(int result);
/* Returns the last error if it came with the latest failure that had this result, and otherwise "". */
HIDDEN const char *last_error_for(int result);

#endif
