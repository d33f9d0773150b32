/* The stand-in for NCCL's kernels. It moves no data: the drop-in does that. */
#include <cuda.h>

#include "rig.h"

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 27, 0)

/* The host learns from events that a kernel is over. */
void run_kernel(void **extra UNUSED) {}

#else

/* Older releases put the work of a large group in a ring buffer, and wait for the kernels to say how far they have read.
 * These are the starts of ncclDevComm and ncclDevKernelArgs, in NCCL's src/include/device.h. */

#define CHANNELS (NCCL_VERSION_CODE >= NCCL_VERSION(2, 26, 0) ? 64 : 32)
#define WORK_IS_IN_RING_BUFFER 1

struct device_comm {
    int rank, ranks, node, nodes, buffer_sizes[3], chunk_size;
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 26, 0)
    int is_all_nvlink;
#endif
    uint32_t *consumed;
};

struct kernel_arguments {
    struct device_comm *comm;
    uint64_t channel_mask;
    uint8_t work_storage;
    uint32_t work_mask;
    void *work;
    struct { uint32_t flags, offset; } first_batch;
};

/* Marks all that comes before this launch's first batch as read. A launch takes at most half the buffer, so the next one fits. */
void run_kernel(void **extra) {
    if (extra == NULL || extra[0] != CU_LAUNCH_PARAM_BUFFER_POINTER) fatal("NCCL passed a kernel's arguments in an unknown way");
    const struct kernel_arguments *arguments = extra[1];
    if (arguments->work_storage != WORK_IS_IN_RING_BUFFER) return;
    for (int channel = 0; channel < CHANNELS; channel++)
        __atomic_store_n(&arguments->comm->consumed[channel], arguments->first_batch.offset, __ATOMIC_RELAXED);
}

#endif
