/* The message of the process's last failure, which ncclGetLastError and cudaGetErrorString give. */
#ifndef ALLCHECK_LAST_ERROR_H
#define ALLCHECK_LAST_ERROR_H

/* The room for a message. A longer one is cut. */
#define MAX_ERROR 4096

/* Returns "" if nothing has failed in the running test. As in NCCL, the next failure on any thread overwrites the text. */
const char *acmock_last_error(void);
void acmock_set_last_error(const char *text);

#endif
