/* The kernels' entry points on a GPU, from which kernels.ptx is built. A launch has any number of blocks of BLOCK_THREADS. */
#include "check.h"
#include "fill.h"

#define KERNEL extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, RESIDENT_BLOCKS)

__shared__ u32 segment_starts[BLOCK_WARPS][ITEM_SEGMENTS];

FUNCTION struct thread this_thread(void) {
    u32 warp = threadIdx.x / WARP_THREADS;
    struct thread thread = {threadIdx.x % WARP_THREADS, blockIdx.x * BLOCK_WARPS + warp, gridDim.x * BLOCK_WARPS, segment_starts[warp]};
    return thread;
}

KERNEL allcheck_fill(struct job *job, u8 *buffer) { fill_job(job, buffer, this_thread()); }

KERNEL allcheck_check(struct job *job, u8 *buffer) { check_job(job, buffer, this_thread()); }
