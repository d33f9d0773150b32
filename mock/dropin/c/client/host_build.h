/* The host's build of allcheck's own kernels. Its source is internal/kernels/c/host.c, which build.go compiles with this header. */
#ifndef ALLCHECK_HOST_BUILD_H
#define ALLCHECK_HOST_BUILD_H

#include "../attributes.h"

/* The size of the start of a job, which says how large the whole is. */
#define JOB_HEADER_BYTES 48

/* The first line of the PTX that was built from the same source. */
HIDDEN extern const char host_build_title[];

HIDDEN void host_build_fill(void *job, void *buffer, unsigned blocks);
HIDDEN void host_build_check(void *job, void *buffer, unsigned blocks);
HIDDEN unsigned host_build_job_size(const void *job);
HIDDEN void host_build_extent(const void *job, unsigned long long *start, unsigned long long *end);

#endif
