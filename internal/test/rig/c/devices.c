/* What the fake GPUs are: one H100 for each GPU of the mock. */
#include <cuda.h>
#include <stdio.h>

#include "rig.h"

/* NCCL looks a GPU's bus up in /sys, so the GPUs are in a PCI domain that the machine is unlikely to have. */
#define PCI_DOMAIN 0xac

int current_ordinal(void) { return gpus.ordinal_of(gpus.current()); }

int device_attribute(int attribute) {
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return COMPUTE_MAJOR;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return COMPUTE_MINOR;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return MULTIPROCESSORS;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return 48 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return 227 << 10;
    case CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID: return 0;
    case CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED: return !options.no_nvls;

    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
        return true;

    /* There is no network adapter, and no NVLink to another host. */
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING:
    case CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_FABRIC_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_NUMA_MULTINODE_IPC_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES:
        return false;

    default: fatal("NCCL asked for device attribute %d, which has no fake", attribute);
    }
}

void format_bus_id(int gpu, char *text, size_t size) { snprintf(text, size, "%04X:%02X:00.0", PCI_DOMAIN, gpu + 1); }

int gpu_with_bus_id(const char *text) {
    unsigned domain, bus;
    if (sscanf(text, "%x:%x", &domain, &bus) != 2 || domain != PCI_DOMAIN) return -1;
    int gpu = (int)bus - 1;
    return gpu < gpus.count() ? gpu : -1;
}
