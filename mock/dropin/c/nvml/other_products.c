/* Queries of what an H100 on Linux does not have. Monitors ask them of every GPU and expect the refusal, so it is no finding.
 * Their arguments are never read, and this file leaves out nvml.h, with whose declarations it disagrees. */
#include "../include/allcheck/nvml_errors.h"

#define NOT_ON_THIS_PRODUCT(name) int name(void) { return NVML_ERROR_NOT_SUPPORTED; }

/* Older GPUs retired pages, where this one remaps rows. */
NOT_ON_THIS_PRODUCT(nvmlDeviceGetRetiredPages)
NOT_ON_THIS_PRODUCT(nvmlDeviceGetRetiredPages_v2)
NOT_ON_THIS_PRODUCT(nvmlDeviceGetRetiredPagesPendingStatus)
/* These are of Kepler and Maxwell. */
NOT_ON_THIS_PRODUCT(nvmlDeviceGetGpuOperationMode)
NOT_ON_THIS_PRODUCT(nvmlDeviceGetAutoBoostedClocksEnabled)
/* These are of Blackwell, and of a GPU that is joined to a Grace processor. */
NOT_ON_THIS_PRODUCT(nvmlDeviceGetPlatformInfo)
NOT_ON_THIS_PRODUCT(nvmlDeviceGetC2cModeInfoV)
/* These are of Windows, of a GPU with a fan, and of a MIG device. */
NOT_ON_THIS_PRODUCT(nvmlDeviceGetDriverModel)
NOT_ON_THIS_PRODUCT(nvmlDeviceGetDriverModel_v2)
NOT_ON_THIS_PRODUCT(nvmlDeviceGetCoolerInfo)
NOT_ON_THIS_PRODUCT(nvmlDeviceGetAttributes)
NOT_ON_THIS_PRODUCT(nvmlDeviceGetAttributes_v2)
