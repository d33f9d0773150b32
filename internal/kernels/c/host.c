/* The kernels' entry points on the host, which the drop-in runs in place of kernels.ptx. Each does a whole launch of so many blocks. */
#include "check.h"
#include "fill.h"

#define ENTRY __attribute__((visibility("hidden")))

/* The drop-in defines both of these: the size that it takes a struct job to have, and the first line of kernels.ptx. */
#ifdef JOB_HEADER_BYTES
_Static_assert(sizeof(struct job) == JOB_HEADER_BYTES, "the drop-in has another size of struct job");
ENTRY const char host_build_title[] = PTX_TITLE;
#endif

ENTRY void host_build_fill(void *job, void *buffer, unsigned blocks) {
    u32 segment_starts[ITEM_SEGMENTS];
    u32 warps = blocks * BLOCK_WARPS;
    for (u32 warp = 0; warp < warps; warp++) fill_job(job, buffer, (struct thread){0, warp, warps, segment_starts});
}

ENTRY void host_build_check(void *job, void *buffer, unsigned blocks) {
    u32 segment_starts[ITEM_SEGMENTS];
    u32 warps = blocks * BLOCK_WARPS;
    for (u32 warp = 0; warp < warps; warp++) check_job(job, buffer, (struct thread){0, warp, warps, segment_starts});
}

/* Returns the size of a job, given its struct job. */
ENTRY unsigned host_build_job_size(const void *job) { return ((const struct job *)job)->size; }

/* Gives the offsets in the buffer between which the job's pieces lie. */
ENTRY void host_build_extent(const void *job, unsigned long long *start, unsigned long long *end) {
    const struct job *header = job;
    *start = pieces_of(header)[0].start;
    *end = pieces_of(header)[header->pieces - 1].end;
}
