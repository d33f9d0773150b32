/* The fake NVML that NCCL sees: every GPU has all its NVLinks up, and each leads to an NVSwitch.
 * The program's own NVML is still the drop-in's. */
#include <nvml.h>
#include <stdio.h>
#include <string.h>

#include "rig.h"

#define NVLINKS 18

/* A device is its GPU's element of this. */
static char devices[MAX_GPUS];

static int gpu_of(nvmlDevice_t device) { return (int)((char *)device - devices); }

static nvmlReturn_t check_link(unsigned link) { return link < NVLINKS ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT; }

static const char *fake_nvmlErrorString(nvmlReturn_t result) {
    switch (result) {
    case NVML_SUCCESS: return "Success";
    case NVML_ERROR_INVALID_ARGUMENT: return "Invalid Argument";
    case NVML_ERROR_NOT_SUPPORTED: return "Not Supported";
    case NVML_ERROR_NOT_FOUND: return "Not Found";
    default: return "Unknown Error";
    }
}

static nvmlReturn_t fake_nvmlDeviceGetCount_v2(unsigned *count) {
    *count = (unsigned)gpus.count();
    return NVML_SUCCESS;
}

static nvmlReturn_t fake_nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t *device) {
    if (index >= (unsigned)gpus.count()) return NVML_ERROR_INVALID_ARGUMENT;
    *device = (nvmlDevice_t)&devices[index];
    return NVML_SUCCESS;
}

static nvmlReturn_t fake_nvmlDeviceGetHandleByPciBusId(const char *text, nvmlDevice_t *device) {
    int gpu = gpu_with_bus_id(text);
    return gpu < 0 ? NVML_ERROR_NOT_FOUND : fake_nvmlDeviceGetHandleByIndex((unsigned)gpu, device);
}

static nvmlReturn_t fake_nvmlDeviceGetIndex(nvmlDevice_t device, unsigned *index) {
    *index = (unsigned)gpu_of(device);
    return NVML_SUCCESS;
}

static nvmlReturn_t fake_nvmlDeviceGetName(nvmlDevice_t device UNUSED, char *name, unsigned size) {
    snprintf(name, size, "%s", DEVICE_NAME);
    return NVML_SUCCESS;
}

static nvmlReturn_t fake_nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device UNUSED, int *major, int *minor) {
    *major = COMPUTE_MAJOR;
    *minor = COMPUTE_MINOR;
    return NVML_SUCCESS;
}

static nvmlReturn_t fake_nvmlDeviceGetP2PStatus(nvmlDevice_t device UNUSED, nvmlDevice_t peer UNUSED, nvmlGpuP2PCapsIndex_t capability UNUSED,
                                                nvmlGpuP2PStatus_t *status) {
    *status = NVML_P2P_STATUS_OK;
    return NVML_SUCCESS;
}

static nvmlReturn_t fake_nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci) {
    enum { NVIDIA = 0x10de, H100_SXM = 0x2330 };
    *pci = (nvmlPciInfo_t){.pciDeviceId = H100_SXM << 16 | NVIDIA, .pciSubSystemId = NVIDIA};
    format_bus_id(gpu_of(device), pci->busId, sizeof pci->busId);
    format_bus_id(gpu_of(device), pci->busIdLegacy, sizeof pci->busIdLegacy);
    sscanf(pci->busId, "%x:%x", &pci->domain, &pci->bus);
    return NVML_SUCCESS;
}

static nvmlReturn_t fake_nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t device UNUSED, unsigned *generation) {
    *generation = 5;
    return NVML_SUCCESS;
}

static nvmlReturn_t fake_nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t device UNUSED, unsigned *lanes) {
    *lanes = 16;
    return NVML_SUCCESS;
}

static nvmlReturn_t fake_nvmlDeviceGetNvLinkCapability(nvmlDevice_t device UNUSED, unsigned link, nvmlNvLinkCapability_t capability UNUSED,
                                                       unsigned *has) {
    *has = true;
    return check_link(link);
}

static nvmlReturn_t fake_nvmlDeviceGetNvLinkState(nvmlDevice_t device UNUSED, unsigned link, nvmlEnableState_t *state) {
    *state = NVML_FEATURE_ENABLED;
    return check_link(link);
}

static nvmlReturn_t fake_nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device UNUSED, unsigned link, nvmlIntNvLinkDeviceType_t *type) {
    *type = NVML_NVLINK_DEVICE_TYPE_SWITCH;
    return check_link(link);
}

/* NCCL takes this bus id for a switch that the host cannot see. The name is NVML's first version, whose struct starts with a short id. */
static nvmlReturn_t fake_nvmlDeviceGetNvLinkRemotePciInfo(nvmlDevice_t device UNUSED, unsigned link, nvmlPciInfo_t *remote) {
    strcpy(remote->busIdLegacy, "fffffff:ffff:ff");
    return check_link(link);
}

/* The only field that these GPUs have is the state of an NVLink. */
static nvmlReturn_t fake_nvmlDeviceGetFieldValues(nvmlDevice_t device UNUSED, int count, nvmlFieldValue_t *fields) {
    for (nvmlFieldValue_t *field = fields; field < fields + count; field++) {
        field->nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
        if (field->fieldId != NVML_FI_DEV_NVLINK_GET_STATE) continue;
        field->nvmlReturn = check_link(field->scopeId);
        field->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
        field->value.uiVal = NVML_FEATURE_ENABLED;
    }
    return NVML_SUCCESS;
}

static nvmlReturn_t not_supported(void) { return NVML_ERROR_NOT_SUPPORTED; }

const struct fake nvml_fakes[] = {
    NO_OP(nvmlInit_v2),
    NO_OP(nvmlShutdown),
    FAKE(nvmlErrorString),
    FAKE(nvmlDeviceGetCount_v2),
    FAKE(nvmlDeviceGetHandleByIndex),
    FAKE(nvmlDeviceGetHandleByPciBusId),
    FAKE(nvmlDeviceGetIndex),
    FAKE(nvmlDeviceGetName),
    FAKE(nvmlDeviceGetCudaComputeCapability),
    FAKE(nvmlDeviceGetP2PStatus),
    FAKE(nvmlDeviceGetPciInfo_v3),
    FAKE(nvmlDeviceGetCurrPcieLinkGeneration),
    FAKE(nvmlDeviceGetCurrPcieLinkWidth),
    FAKE(nvmlDeviceGetNvLinkCapability),
    FAKE(nvmlDeviceGetNvLinkState),
    FAKE(nvmlDeviceGetNvLinkRemoteDeviceType),
    FAKE(nvmlDeviceGetNvLinkRemotePciInfo),
    FAKE(nvmlDeviceGetFieldValues),

    /* The machine has no NVLink to other hosts, and no confidential computing. */
    {"nvmlDeviceGetGpuFabricInfoV", not_supported},
    {"nvmlDeviceGetPlatformInfo", not_supported},
    {"nvmlSystemGetConfComputeState", not_supported},
    {"nvmlSystemGetConfComputeSettings", not_supported},
    /* NCCL has other ways to learn what these would say. */
    {"nvmlDeviceGetPciInfoExt", not_supported},
    {"nvmlDeviceGetPcieLinkMaxSpeed", not_supported},
    {0},
};
