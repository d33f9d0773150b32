/* What the driver, the runtime and NVML say of a machine of 4 GPUs. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <nccl.h>
#include <nvml.h>
#include <unistd.h>

#include "machine_cases.h"

static int attribute(CUdevice_attribute which, int device) {
    int of_driver, of_runtime;
    OK(cuDeviceGetAttribute(&of_driver, which, device));
    OK(cudaDeviceGetAttribute(&of_runtime, (enum cudaDeviceAttr)which, device));
    IS(of_runtime, of_driver);
    return of_driver;
}

#define ATTRIBUTE(name) attribute(CU_DEVICE_ATTRIBUTE_##name, device)

static nvmlDevice_t handle_of(unsigned index) {
    nvmlDevice_t handle;
    OK(nvmlInit());
    OK(nvmlDeviceGetHandleByIndex(index, &handle));
    return handle;
}

static void check_identity(int device, nvmlDevice_t handle, const struct cudaDeviceProp *properties) {
    char text[256];
    OK(cuDeviceGetName(text, sizeof text, device));
    SAME_TEXT(text, properties->name);
    OK(nvmlDeviceGetName(handle, text, sizeof text));
    SAME_TEXT(text, properties->name);
    IS(strstr(text, "mock") != NULL, 1);

    CUuuid uuid;
    nvmlDevice_t found = NULL;
    nvmlUUID_t binary = {.version = nvmlUUID_v1, .type = NVML_UUID_TYPE_BINARY};
    OK(cuDeviceGetUuid(&uuid, device));
    IS(memcmp(&uuid, &properties->uuid, sizeof uuid), 0);
    memcpy(binary.value.bytes, &uuid, sizeof uuid);
    OK(nvmlDeviceGetHandleByUUIDV(&binary, &found));
    IS(found == handle, 1);
    OK(nvmlDeviceGetUUID(handle, text, sizeof text));
    IS(nvmlDeviceGetHandleByUUID(text + strlen("GPU-"), &found) == NVML_SUCCESS && found == handle, 1);
    text[20] = 0;
    IS(nvmlDeviceGetHandleByUUID(text, &found), NVML_ERROR_NOT_FOUND);
    IS(nvmlDeviceGetUUID(handle, text, 20), NVML_ERROR_INSUFFICIENT_SIZE);
    OK(nvmlDeviceGetSerial(handle, text, sizeof text));
    IS(nvmlDeviceGetHandleBySerial(text, &found) == NVML_SUCCESS && found == handle, 1);
}

static void check_pci(int device, nvmlDevice_t handle, const struct cudaDeviceProp *properties) {
    nvmlPciInfo_t pci;
    nvmlDevice_t found;
    char text[32];
    int ordinal;
    OK(nvmlDeviceGetPciInfo(handle, &pci));
    IS(pci.bus, properties->pciBusID);
    IS(pci.bus, ATTRIBUTE(PCI_BUS_ID));
    IS(pci.pciDeviceId, ATTRIBUTE(GPU_PCI_DEVICE_ID));
    OK(cuDeviceGetPCIBusId(text, sizeof text, device));
    SAME_TEXT(text, pci.busIdLegacy);
    OK(cudaDeviceGetPCIBusId(text, sizeof text, device));
    SAME_TEXT(text, pci.busIdLegacy);
    IS(nvmlDeviceGetHandleByPciBusId(text, &found) == NVML_SUCCESS && found == handle, 1);
    IS(cuDeviceGetByPCIBusId(&ordinal, pci.busId) == CUDA_SUCCESS && ordinal == device, 1);
    IS(cudaDeviceGetByPCIBusId(&ordinal, text + strlen("0000:")) == cudaSuccess && ordinal == device, 1);
}

static void check_sizes(int device, nvmlDevice_t handle, const struct cudaDeviceProp *properties) {
    int major, minor;
    unsigned number;
    OK(nvmlDeviceGetCudaComputeCapability(handle, &major, &minor));
    IS(major * 10 + minor, 90);
    IS(properties->major * 10 + properties->minor, 90);
    IS(ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR), 9);
    OK(nvmlDeviceGetNumGpuCores(handle, &number));
    IS(number, properties->multiProcessorCount * 128);
    OK(nvmlDeviceGetMemoryBusWidth(handle, &number));
    IS(number, properties->memoryBusWidth);
    OK(nvmlDeviceGetMaxClockInfo(handle, NVML_CLOCK_SM, &number));
    IS(number * 1000, ATTRIBUTE(CLOCK_RATE));
    OK(nvmlDeviceGetMaxClockInfo(handle, NVML_CLOCK_MEM, &number));
    IS(number * 1000, ATTRIBUTE(MEMORY_CLOCK_RATE));
    IS(properties->maxThreadsDim[2], ATTRIBUTE(MAX_BLOCK_DIM_Z));
    IS(properties->sharedMemPerBlockOptin, ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
    IS(properties->memoryPoolsSupported && ATTRIBUTE(MEMORY_POOLS_SUPPORTED), 1);
    IS(ATTRIBUTE(MULTICAST_SUPPORTED) || ATTRIBUTE(HANDLE_TYPE_FABRIC_SUPPORTED), 0);

    size_t total, available;
    void *buffer;
    nvmlMemory_v2_t memory = {.version = nvmlMemory_v2};
    OK(cuDeviceTotalMem(&total, device));
    IS(total, 16LL << 30);
    IS(properties->totalGlobalMem, total);
    OK(cudaSetDevice(device));
    OK(cudaMalloc(&buffer, 1 << 20));
    OK(cudaMemGetInfo(&available, &total));
    OK(nvmlDeviceGetMemoryInfo_v2(handle, &memory));
    IS(memory.total, total);
    IS(memory.free, available);
    IS(memory.used, 1 << 20);
    OK(cudaFree(buffer));
}

/* NVML sees every GPU, and CUDA two of them in another order. */
static void all_three_agree(void) {
    setenv("CUDA_VISIBLE_DEVICES", "3,1", 1);
    for (int device = 0; device < 2; device++) {
        struct cudaDeviceProp properties;
        nvmlDevice_t handle = handle_of(device == 0 ? 3 : 1);
        OK(cudaGetDeviceProperties(&properties, device));
        check_identity(device, handle, &properties);
        check_pci(device, handle, &properties);
        check_sizes(device, handle, &properties);
        for (int which = 1; which <= CU_DEVICE_ATTRIBUTE_HOST_NUMA_MULTINODE_IPC_SUPPORTED; which++) attribute((CUdevice_attribute)which, device);
    }
    int number, other;
    char version[NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE];
    IS(cuDeviceGetAttribute(&number, (CUdevice_attribute)9999, 0), CUDA_ERROR_INVALID_VALUE);
    IS(cuDeviceGetByPCIBusId(&number, "0000:01:00.0"), CUDA_ERROR_INVALID_DEVICE);
    IS(cuDeviceGetByPCIBusId(&number, "nowhere"), CUDA_ERROR_INVALID_VALUE);
    OK(cuDriverGetVersion(&number));
    IS(cudaDriverGetVersion(&other) == cudaSuccess && other == number, 1);
    IS(nvmlSystemGetCudaDriverVersion(&other) == NVML_SUCCESS && other == number, 1);
    OK(nvmlSystemGetDriverVersion(version, sizeof version));
    IS(strspn(version, "0123456789."), strlen(version));
}

static void every_gpu_reaches_every_other(void) {
    nvmlDevice_t first = handle_of(1), second = handle_of(2), nearest[3];
    nvmlGpuP2PStatus_t status;
    int can;
    unsigned count = 0;
    IS(nvmlDeviceGetP2PStatus(first, second, NVML_P2P_CAPS_INDEX_NVLINK, &status) == NVML_SUCCESS && status == NVML_P2P_STATUS_OK, 1);
    IS(cudaDeviceGetP2PAttribute(&can, cudaDevP2PAttrAccessSupported, 1, 2) == cudaSuccess && can, 1);
    IS(cuDeviceGetP2PAttribute(&can, CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED, 1, 1), CUDA_ERROR_INVALID_DEVICE);
    IS(nvmlDeviceGetTopologyNearestGpus(first, NVML_TOPOLOGY_NODE, &count, NULL) == NVML_SUCCESS && count == 3, 1);
    IS(nvmlDeviceGetTopologyNearestGpus(first, NVML_TOPOLOGY_NODE, &count, nearest) == NVML_SUCCESS && nearest[1] == second, 1);

    nvmlFieldValue_t fields[2] = {{.fieldId = NVML_FI_DEV_NVLINK_LINK_COUNT}, {.fieldId = NVML_FI_DEV_NVLINK_GET_STATE, .scopeId = 3}};
    nvmlPciInfo_t remote;
    OK(nvmlDeviceGetFieldValues(first, 2, fields));
    IS(fields[0].value.uiVal, 4);
    IS(fields[1].value.uiVal, NVML_FEATURE_ENABLED);
    IS(nvmlDeviceGetNvLinkRemotePciInfo(first, 4, &remote), NVML_ERROR_INVALID_ARGUMENT);
    OK(nvmlDeviceGetNvLinkRemotePciInfo(first, 3, &remote));
    IS(nvmlDeviceGetHandleByPciBusId(remote.busId, &second), NVML_ERROR_NOT_FOUND);

    unsigned long cpus[64];
    long cpu_count = 0;
    OK(nvmlDeviceGetCpuAffinity(first, 64, cpus));
    for (int i = 0; i < 64; i++) cpu_count += __builtin_popcountl(cpus[i]);
    IS(cpu_count, sysconf(_SC_NPROCESSORS_CONF));
}

static void a_process_is_listed_where_it_has_memory(void) {
    nvmlProcessInfo_t process;
    unsigned count = 0;
    void *buffer;
    OK(cudaSetDevice(2));
    OK(cudaMalloc(&buffer, 4096));
    IS(nvmlDeviceGetComputeRunningProcesses(handle_of(1), &count, NULL) == NVML_SUCCESS && count == 0, 1);
    IS(nvmlDeviceGetComputeRunningProcesses(handle_of(2), &count, NULL) == NVML_ERROR_INSUFFICIENT_SIZE && count == 1, 1);
    OK(nvmlDeviceGetComputeRunningProcesses(handle_of(2), &count, &process));
    IS(process.pid, getpid());
    IS(process.usedGpuMemory, 4096);
    OK(cudaFree(buffer));
}

static unsigned utilization_of(unsigned gpu) {
    nvmlUtilization_t utilization;
    OK(nvmlDeviceGetUtilizationRates(handle_of(gpu), &utilization));
    return utilization.gpu;
}

static volatile int may_end;

static void hold_stream(void *unused) {
    (void)unused;
    while (!may_end) usleep(1000);
}

static void a_gpu_is_used_while_it_has_work(void) {
    unsigned busy_power, idle_power;
    OK(cudaSetDevice(1));
    OK(cudaLaunchHostFunc(NULL, hold_stream, NULL));
    IS(utilization_of(1), 100);
    IS(utilization_of(0), 0);
    OK(nvmlDeviceGetPowerUsage(handle_of(1), &busy_power));
    may_end = 1;
    OK(cudaDeviceSynchronize());
    IS(utilization_of(1), 0);
    OK(nvmlDeviceGetPowerUsage(handle_of(1), &idle_power));
    IS(idle_power < busy_power, 1);
}

/* The test throttles GPU 3. */
static void a_throttled_gpu_has_a_lower_clock(void) {
    unsigned healthy, throttled, highest;
    OK(nvmlDeviceGetClockInfo(handle_of(2), NVML_CLOCK_SM, &healthy));
    OK(nvmlDeviceGetClockInfo(handle_of(3), NVML_CLOCK_SM, &throttled));
    OK(nvmlDeviceGetMaxClockInfo(handle_of(3), NVML_CLOCK_SM, &highest));
    IS(healthy, highest);
    IS(throttled < highest, 1);
}

static void check_entry_point(const char *base, int release, int flags, const char *symbol, CUdriverProcAddressQueryResult wanted) {
    void *function, *from_runtime;
    CUdriverProcAddressQueryResult status;
    enum cudaDriverEntryPointQueryResult runtime_status;
    OK(cuGetProcAddress(base, &function, release, flags, &status));
    IS(status, wanted);
    IS(function, symbol != NULL ? dlsym(RTLD_DEFAULT, symbol) : NULL);
    OK(cudaGetDriverEntryPointByVersion(base, &from_runtime, release, flags, &runtime_status));
    IS(runtime_status, wanted);
    IS(from_runtime, function);
}

static void entry_points_go_by_release_and_stream(void) {
    const int legacy = CU_GET_PROC_ADDRESS_LEGACY_STREAM, per_thread = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    void *function;
    IS(cuGetProcAddress("cuInit", &function, 2000, 0, NULL) == CUDA_SUCCESS && function != NULL, 1);
    check_entry_point("cuCtxCreate", 3020, 0, "cuCtxCreate_v2", CU_GET_PROC_ADDRESS_SUCCESS);
    check_entry_point("cuCtxCreate", 12040, 0, "cuCtxCreate_v3", CU_GET_PROC_ADDRESS_SUCCESS);
    check_entry_point("cuCtxCreate", 13000, per_thread, "cuCtxCreate_v4", CU_GET_PROC_ADDRESS_SUCCESS);
    check_entry_point("cuMemcpyHtoD", 12000, legacy, "cuMemcpyHtoD_v2", CU_GET_PROC_ADDRESS_SUCCESS);
    check_entry_point("cuMemcpyHtoD", 12000, per_thread, "cuMemcpyHtoD_v2_ptds", CU_GET_PROC_ADDRESS_SUCCESS);
    check_entry_point("cuMemcpyHtoD", 3020, per_thread, "cuMemcpyHtoD_v2", CU_GET_PROC_ADDRESS_SUCCESS);
    check_entry_point("cuTexRefCreate", 12000, 0, "cuTexRefCreate", CU_GET_PROC_ADDRESS_SUCCESS);
    check_entry_point("cuMemAllocAsync", 11000, 0, NULL, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
    check_entry_point("cuMemAlloc_v2", 12000, 0, NULL, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    IS(cuGetProcAddress("cuInit", &function, 99000, 0, NULL), CUDA_ERROR_INVALID_VALUE);
}

static void errors_have_names(void) {
    const char *text;
    OK(cuInit(0));
    OK(cuGetErrorName(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, &text));
    SAME_TEXT(text, "CUDA_ERROR_PEER_ACCESS_NOT_ENABLED");
    OK(cuGetErrorString(CUDA_ERROR_OUT_OF_MEMORY, &text));
    SAME_TEXT(text, "out of memory");
    IS(cuGetErrorString((CUresult)cudaErrorInvalidPitchValue, &text) == CUDA_ERROR_INVALID_VALUE && text == NULL, 1);
    SAME_TEXT(cudaGetErrorName(cudaErrorInvalidPitchValue), "cudaErrorInvalidPitchValue");
    SAME_TEXT(cudaGetErrorString(cudaErrorInvalidPitchValue), "invalid pitch value");
    SAME_TEXT(cudaGetErrorName((cudaError_t)998), "unrecognized error code");
    SAME_TEXT(nvmlErrorString(NVML_ERROR_INSUFFICIENT_SIZE), "insufficient size");
}

static void a_message_describes_only_its_own_error(void) {
    void *buffer;
    CUdeviceptr address;
    const char *text;
    IS(cudaMalloc(&buffer, 1ull << 40), cudaErrorMemoryAllocation);
    IS(strstr(cudaGetErrorString(cudaErrorMemoryAllocation), "1099511627776 bytes wanted") != NULL, 1);
    SAME_TEXT(cudaGetErrorString(cudaErrorNotSupported), "not supported");
    SAME_TEXT(cudaGetErrorString(cudaStreamCreate(NULL)), "invalid value");
    OK(cuGetErrorString(cuMemAlloc(&address, 1ull << 41), &text));
    IS(strstr(text, "2199023255552 bytes wanted") != NULL, 1);
    OK(cuGetErrorString(cuMemAlloc(NULL, 1), &text));
    SAME_TEXT(text, "invalid value");
}

static void the_loader_is_left_with_no_error(void) {
    void *buffer;
    OK(cudaMalloc(&buffer, 1));
    IS(dlerror(), NULL);
    OK(cudaFree(buffer));
}

static void an_error_stays_in_its_test(void) {
    setenv("ALLCHECK_CURRENT_TEST", "first", 1);
    IS(cudaSetDevice(9), cudaErrorInvalidDevice);
    IS(cudaPeekAtLastError(), cudaErrorInvalidDevice);
    setenv("ALLCHECK_CURRENT_TEST", "second", 1);
    IS(cudaGetLastError(), cudaSuccess);
}

ncclResult_t pncclGetVersion(int *version);

static void a_profiling_name_is_the_same_function(void) {
    int version = 0, twin = 1;
    OK(ncclGetVersion(&version));
    OK(pncclGetVersion(&twin));
    IS(twin, version);
}

static int (*look_up(const char *symbol))(void *) { return (int (*)(void *))dlsym(RTLD_DEFAULT, symbol); }

static void lacking_calls(void) {
    void *function;
    OK(cuGetProcAddress("cuTexRefCreate", &function, 12000, 0, NULL));
    IS(((int (*)(void *))function)(NULL), CUDA_ERROR_NOT_SUPPORTED); /* @1 */
    IS(look_up("cudaGraphicsUnregisterResource")(NULL), cudaErrorNotSupported); /* @2 */
    IS(look_up("nvmlUnitGetCount")(NULL), NVML_ERROR_NOT_SUPPORTED); /* @3 */
    IS(look_up("nvmlDeviceGetPlatformInfo")(handle_of(0)), NVML_ERROR_NOT_SUPPORTED); /* as on an H100, and so no finding */
    IS(look_up("pncclDevCommCreate")(NULL), ncclInvalidUsage); /* @4 */
}
/* want: support cuTexRefCreate, at @1 */
/* want: support cudaGraphicsUnregisterResource, at @2 */
/* want: support nvmlUnitGetCount, at @3 */
/* want: support ncclDevCommCreate, at @4 */

int main(int argc, char **argv) {
    static const struct named_case cases[] = {
        CASE(all_three_agree), CASE(every_gpu_reaches_every_other), CASE(a_process_is_listed_where_it_has_memory),
        CASE(a_gpu_is_used_while_it_has_work), CASE(a_throttled_gpu_has_a_lower_clock), CASE(entry_points_go_by_release_and_stream),
        CASE(errors_have_names), CASE(a_profiling_name_is_the_same_function), CASE(an_error_stays_in_its_test), CASE(lacking_calls),
        CASE(a_message_describes_only_its_own_error), CASE(the_loader_is_left_with_no_error), {NULL, NULL},
    };
    return run_case(cases, argc, argv);
}
