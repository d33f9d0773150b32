/* Which mock GPUs there are, which of them the process may see, and which one a thread is on.
 * A "gpu" is the number that NVML gives it. An "ordinal" counts only the visible ones, as CUDA and HIP do. */
#ifndef ALLCHECK_GPUS_H
#define ALLCHECK_GPUS_H

#include <stdbool.h>
#include <stddef.h>

#include "contexts.h"
#include "hardware.h"

#define MAX_GPUS 1024
#define UUID_BYTES 16

/* Counts the machine's GPUs. It is 0 outside "allcheck mock". */
int acmock_gpu_count(void);
/* Counts those that HIP_VISIBLE_DEVICES, or else CUDA_VISIBLE_DEVICES, left visible when it was first called. */
int acmock_visible_count(void);
/* Whether the hub can be reached, and some GPU is visible. */
bool acmock_has_gpus(void);

/* Each returns -1 if there is none. A prefix of several UUIDs matches none. */
int acmock_gpu_of(int ordinal);
int acmock_ordinal_of(int gpu);
int acmock_gpu_with_uuid(const char *prefix);

void acmock_uuid(int gpu, char bytes[UUID_BYTES]);
/* Each writes a string, cut to the size. The name tells the harness that the GPU is no hardware. */
void acmock_uuid_text(int gpu, char *text, size_t size);
void acmock_name(int gpu, char *text, size_t size);

/* The GPU of this thread's current context, or -1. */
int acmock_current(void);
/* The same, falling back on the first visible GPU, as NCCL, HIP and the CUDA runtime do. */
int acmock_current_or_first(void);
/* Does what cudaSetDevice does: makes the GPU's primary context active and current. */
void acmock_set_current(int gpu);

/* Does what the CUDA runtime does before any call that needs a context, and so what NCCL does too. It starts the driver.
 * If the thread has no context, the first GPU's primary one becomes current. A primary one that is current becomes active.
 * It needs a visible GPU. */
void acmock_start_runtime(void);

#endif
