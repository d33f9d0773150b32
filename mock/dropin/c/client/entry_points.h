/* Finding a function of the driver by its base name, for cuGetProcAddress and cudaGetDriverEntryPoint, and who asks for its private ones. */
#ifndef ALLCHECK_ENTRY_POINTS_H
#define ALLCHECK_ENTRY_POINTS_H

#include <stdbool.h>

/* The driver and the runtime give these flags and outcomes the same numbers. */
enum { SEARCH_DEFAULT, SEARCH_LEGACY_STREAM, SEARCH_PER_THREAD_STREAM };
enum search_outcome { SEARCH_FOUND, SEARCH_NO_SYMBOL, SEARCH_RELEASE_TOO_OLD };

/* Whether the driver takes a search with these arguments. */
bool acmock_is_valid_search(const char *base, void **function, int release, unsigned long long flags);

/* Sets *function to the newest version that the CUDA release has, or to NULL. That may be a function which the mock lacks:
 * only calling it is a finding. A function with no twin for the per-thread default stream serves for both. */
enum search_outcome acmock_entry_point(const char *base, void **function, int release, bool per_thread);

/* Whether the call comes from one of NVIDIA's compilers. They ask for the driver's private tables only for its cache, and do without. */
bool acmock_is_from_compiler(const void *return_address);

#endif
