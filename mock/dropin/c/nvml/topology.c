#include "topology.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define PCIE_GENERATION 5
/* PCI's class of a 3D controller. */
#define BASE_CLASS 3
#define SUBCLASS 2
#define WORD_BITS (sizeof(unsigned long) * CHAR_BIT)

nvmlPciInfo_t pci_info(struct pci_address address, unsigned device_and_vendor, unsigned subsystem_and_vendor) {
    nvmlPciInfo_t pci = {.domain = address.domain, .bus = address.bus, .pciDeviceId = device_and_vendor, .pciSubSystemId = subsystem_and_vendor};
    snprintf(pci.busIdLegacy, sizeof pci.busIdLegacy, "%04X:%02X:00.0", address.domain, address.bus);
    snprintf(pci.busId, sizeof pci.busId, "%08X:%02X:00.0", address.domain, address.bus);
    return pci;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci) {
    nvmlReturn_t result = check_device(device, pci != NULL);
    if (result == NVML_SUCCESS) *pci = pci_info(acmock_pci_address(gpu_of(device)), PCI_DEVICE_AND_VENDOR, PCI_SUBSYSTEM_AND_VENDOR);
    return result;
}

/* The struct of the older versions had no room for busId. */
nvmlReturn_t nvmlDeviceGetPciInfo_v2(nvmlDevice_t device, nvmlPciInfo_t *pci) {
    nvmlPciInfo_t whole;
    nvmlReturn_t result = nvmlDeviceGetPciInfo_v3(device, pci != NULL ? &whole : NULL);
    if (result == NVML_SUCCESS) memcpy(pci, &whole, offsetof(nvmlPciInfo_t, busId));
    return result;
}

nvmlReturn_t nvmlDeviceGetPciInfo(nvmlDevice_t device, nvmlPciInfo_t *pci) { return nvmlDeviceGetPciInfo_v2(device, pci); }

nvmlReturn_t nvmlDeviceGetPciInfoExt(nvmlDevice_t device, nvmlPciInfoExt_t *pci) {
    nvmlPciInfo_t plain;
    nvmlReturn_t result = nvmlDeviceGetPciInfo_v3(device, pci != NULL ? &plain : NULL);
    if (result != NVML_SUCCESS) return result;
    if (pci->version != nvmlPciInfoExt_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    *pci = (nvmlPciInfoExt_t){
        .version = nvmlPciInfoExt_v1, .domain = plain.domain, .bus = plain.bus, .pciDeviceId = plain.pciDeviceId,
        .pciSubSystemId = plain.pciSubSystemId, .baseClass = BASE_CLASS, .subClass = SUBCLASS,
    };
    memcpy(pci->busId, plain.busId, sizeof pci->busId);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t device, unsigned *generation) { return read_unsigned(device, SENSOR_GENERATION, generation); }

/* It is the highest that both the GPU and its slot have. */
nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(nvmlDevice_t device, unsigned *generation) { return read_unsigned(device, SENSOR_MAX_GENERATION, generation); }

nvmlReturn_t nvmlDeviceGetGpuMaxPcieLinkGeneration(nvmlDevice_t device, unsigned *generation) { return give_number(device, generation, PCIE_GENERATION); }

/* No byte crosses the link, and so none is sent again. */
nvmlReturn_t nvmlDeviceGetPcieReplayCounter(nvmlDevice_t device, unsigned *count) { return give_number(device, count, 0); }

nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t counter, unsigned *kilobytes_per_second) {
    nvmlReturn_t result = check_answering(device, kilobytes_per_second != NULL && (unsigned)counter <= NVML_PCIE_UTIL_RX_BYTES);
    if (result == NVML_SUCCESS) *kilobytes_per_second = 0;
    return result;
}

static nvmlReturn_t check_pair(nvmlDevice_t first, nvmlDevice_t second, bool arguments_are_valid) {
    nvmlReturn_t result = check_device(first, true);
    return result == NVML_SUCCESS ? check_device(second, arguments_are_valid) : result;
}

nvmlReturn_t nvmlDeviceGetTopologyCommonAncestor(nvmlDevice_t first, nvmlDevice_t second, nvmlGpuTopologyLevel_t *level) {
    nvmlReturn_t result = check_pair(first, second, level != NULL);
    if (result == NVML_SUCCESS) *level = first == second ? NVML_TOPOLOGY_INTERNAL : NVML_TOPOLOGY_NODE;
    return result;
}

/* With a count of 0, it only counts. */
nvmlReturn_t nvmlDeviceGetTopologyNearestGpus(nvmlDevice_t device, nvmlGpuTopologyLevel_t level, unsigned *count, nvmlDevice_t *nearest) {
    nvmlReturn_t result = check_device(device, count != NULL && (*count == 0 || nearest != NULL) && (unsigned)level <= NVML_TOPOLOGY_SYSTEM);
    if (result != NVML_SUCCESS) return result;
    unsigned others = level >= NVML_TOPOLOGY_NODE ? (unsigned)acmock_gpu_count() - 1 : 0;
    unsigned given = *count < others ? *count : others;
    for (int i = 0; i < (int)given; i++) nearest[i] = device_of(i < gpu_of(device) ? i : i + 1);
    *count = *count == 0 ? others : given;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceOnSameBoard(nvmlDevice_t first, nvmlDevice_t second, int *is_same) {
    nvmlReturn_t result = check_pair(first, second, is_same != NULL);
    if (result == NVML_SUCCESS) *is_same = first == second;
    return result;
}

nvmlReturn_t nvmlDeviceGetP2PStatus(nvmlDevice_t first, nvmlDevice_t second, nvmlGpuP2PCapsIndex_t capability, nvmlGpuP2PStatus_t *status) {
    nvmlReturn_t result = check_pair(first, second, status != NULL && (unsigned)capability <= NVML_P2P_CAPS_INDEX_PCI);
    if (result == NVML_SUCCESS) *status = NVML_P2P_STATUS_OK;
    return result;
}

/* Gives the set of the numbers from first to last, as far as the words reach. */
static nvmlReturn_t give_set(nvmlDevice_t device, unsigned words, unsigned long *set, nvmlAffinityScope_t scope, size_t first, size_t last) {
    nvmlReturn_t result = check_device(device, words > 0 && set != NULL && scope <= NVML_AFFINITY_SCOPE_SOCKET);
    if (result != NVML_SUCCESS) return result;
    memset(set, 0, words * sizeof *set);
    for (size_t bit = first; bit <= last && bit / WORD_BITS < words; bit++) set[bit / WORD_BITS] |= 1UL << bit % WORD_BITS;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCpuAffinityWithinScope(nvmlDevice_t device, unsigned words, unsigned long *cpus, nvmlAffinityScope_t scope) {
    return give_set(device, words, cpus, scope, 0, (size_t)sysconf(_SC_NPROCESSORS_CONF) - 1);
}

nvmlReturn_t nvmlDeviceGetCpuAffinity(nvmlDevice_t device, unsigned words, unsigned long *cpus) {
    return nvmlDeviceGetCpuAffinityWithinScope(device, words, cpus, NVML_AFFINITY_SCOPE_NODE);
}

nvmlReturn_t nvmlDeviceGetMemoryAffinity(nvmlDevice_t device, unsigned words, unsigned long *nodes, nvmlAffinityScope_t scope) {
    return give_set(device, words, nodes, scope, NUMA_NODE, NUMA_NODE);
}

/* Every processor is near every GPU, so the thread stays where it may run now. */
nvmlReturn_t nvmlDeviceSetCpuAffinity(nvmlDevice_t device) { return check_device(device, true); }
nvmlReturn_t nvmlDeviceClearCpuAffinity(nvmlDevice_t device) { return check_device(device, true); }

/* It is for a GPU whose memory is a NUMA node of its own, which an H100's is not. */
nvmlReturn_t nvmlDeviceGetNumaNodeId(nvmlDevice_t device, unsigned *node) {
    nvmlReturn_t result = check_device(device, node != NULL);
    return result == NVML_SUCCESS ? NVML_ERROR_NOT_SUPPORTED : result;
}
