/* Where the GPUs are: each on a PCIe bus of its own, all in one NUMA node, and each able to reach every other. */
#ifndef ALLCHECK_NVML_TOPOLOGY_H
#define ALLCHECK_NVML_TOPOLOGY_H

#include "devices.h"

/* Describes device 0 of a bus. */
HIDDEN nvmlPciInfo_t pci_info(struct pci_address address, unsigned device_and_vendor, unsigned subsystem_and_vendor);

#endif
