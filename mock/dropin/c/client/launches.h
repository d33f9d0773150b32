/* The launch of a kernel of kernels.h, and how many of its blocks fit a GPU. */
#ifndef ALLCHECK_LAUNCHES_H
#define ALLCHECK_LAUNCHES_H

#include "kernels.h"

struct extent {
    unsigned x, y, z;
};

/* One of CUDA's attributes of a launch, as it lays them out. */
struct launch_attribute {
    int id;
    union {
        char bytes[64];
        int number;
        void *event;
    } value;
};

struct launch {
    const void *kernel;
    struct extent grid, block;
    size_t shared_bytes;
    /* As in streams.h. */
    void *stream;
    bool is_cooperative;
    /* The runtime launches a stub on the current GPU, whose stream this must then be. */
    bool is_by_runtime;
    const struct launch_attribute *attributes;
    unsigned attribute_count;
    /* Those of cuLaunchKernel, or NULL. Only the kernels of own_kernels.h read them. */
    void **arguments;
};

/* Returns STATUS_BAD_LAUNCH for a grid or a block that no GPU takes, STATUS_BAD_KERNEL for NULL,
 * and STATUS_BAD_HANDLE for an unloaded kernel or a stream of the wrong GPU. */
enum status acmock_kernel_launch(struct launch launch, const char *feature, site where);

/* Gives how many blocks of a kernel run at once on one multiprocessor. */
enum status acmock_kernel_occupancy(int *blocks, int block_size, size_t shared_bytes, const char *feature, site where);
/* Gives the most dynamic shared memory with which so many blocks of the kernel still do. */
enum status acmock_kernel_spare_shared(size_t *bytes, const void *kernel, int blocks, int block_size, const char *feature, site where);
/* Gives the largest size of block, up to any limit above 0, that keeps most threads running, and the blocks that fill a GPU.
 * If there is a function, it gives a block's shared memory for each size. */
enum status acmock_kernel_best_block(int *grid, int *block, size_t (*shared_for)(int), size_t shared_bytes, int limit,
                                     const char *feature, site where);

#endif
