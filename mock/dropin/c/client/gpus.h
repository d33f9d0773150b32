/* Which mock GPUs there are, which of them the process may see, and which one a thread is on.
 * A "gpu" is the number that NVML gives it. An "ordinal" counts only the visible ones, as CUDA and HIP do. */
#ifndef ALLCHECK_GPUS_H
#define ALLCHECK_GPUS_H

#include <stdbool.h>
#include <stddef.h>

#define MAX_GPUS 1024
#define UUID_BYTES 16
/* The CUDA release that the mock's driver claims to be. */
#define DRIVER_RELEASE 13000
/* The mock GPUs are of the first generation that reduces fp8. */
#define COMPUTE_CAPABILITY_MAJOR 9
#define COMPUTE_CAPABILITY_MINOR 0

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

/* This thread's GPU, or -1. */
int acmock_current(void);
void acmock_set_current(int gpu);
/* The same, falling back on the first visible GPU, as NCCL, HIP and the CUDA runtime do. */
int acmock_current_or_first(void);

#endif
