/* What a mock GPU is like: an H100 with less memory. The driver, the runtime and NVML all answer from here.
 * What a fault or the program can change, such as its name and its free memory, is the hub's to say. */
#ifndef ALLCHECK_HARDWARE_H
#define ALLCHECK_HARDWARE_H

#include <stdbool.h>
#include <stddef.h>

/* The CUDA release whose functions the mock's driver has, and a version from that release's branch of the driver. */
#define DRIVER_RELEASE 13020
#define DRIVER_VERSION "595.0.0"

/* The first generation that reduces fp8. */
#define COMPUTE_CAPABILITY_MAJOR 9
#define COMPUTE_CAPABILITY_MINOR 0
#define MULTIPROCESSORS 132
#define CORES_PER_MULTIPROCESSOR 128
#define CLOCK_MHZ 1980
#define MEMORY_CLOCK_MHZ 2619
#define MEMORY_BUS_BITS 5120
#define MAX_PERSISTING_L2_BYTES 32768000
/* Each has the vendor in its lower half. */
#define PCI_DEVICE_AND_VENDOR 0x233010de
#define PCI_SUBSYSTEM_AND_VENDOR 0x16c110de
/* All GPUs are near all of the host's processors and memory. */
#define NUMA_NODE 0

/* A GPU is device 0 and function 0 of a bus of its own. */
struct pci_address {
    unsigned domain, bus;
};

struct pci_address acmock_pci_address(int gpu);
/* Writes it as CUDA does, as in "0000:01:00.0", cut to the size. */
void acmock_pci_text(int gpu, char *text, size_t size);
/* Reads "domain:bus:device.function", of which the domain or the function may be left out. Returns false if it is not of that form.
 * Otherwise it sets *gpu to the number that a GPU there has, which may be more than the machine's last, or to -1. */
bool acmock_parse_pci(const char *text, int *gpu);

/* Gives a CUdevice_attribute, or a cudaDeviceAttr, which has the same numbers. Returns false if there is no such attribute. */
bool acmock_attribute(int gpu, int attribute, int *value);
/* The same for a CUdevice_P2PAttribute or a cudaDeviceP2PAttr. All pairs of GPUs are alike. */
bool acmock_peer_attribute(int attribute, int *value);

#endif
