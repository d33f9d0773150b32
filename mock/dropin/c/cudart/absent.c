/* What the mock lacks. Every function of the real libraries is here, so that a program which only links it still starts. */
#include <stddef.h>

#include "refusal.h"

#define NO_KERNELS "it runs no kernels, so do the same work on the host when testing"

/* Defines a function that refuses, and its twins for nvcc's "--default-stream per-thread". */
#define REFUSE(name, advice) \
    int name(void) { return runtime_refuse(__builtin_return_address(0), #name, advice); } \
    int name##_ptsz(void) __attribute__((alias(#name))); \
    int name##_ptds(void) __attribute__((alias(#name)));

/* nvcc's code announces its kernels at start-up, whether or not it launches any. */
static void *module;
void **__cudaRegisterFatBinary(void) { return &module; }
char __cudaInitModule(void) { return 1; }
void __cudaRegisterFatBinaryEnd(void) {}
void __cudaRegisterFunction(void) {}
void __cudaRegisterVar(void) {}
void __cudaRegisterHostVar(void) {}
void __cudaRegisterUnifiedTable(void) {}
void __cudaUnregisterFatBinary(void) {}

int __cudaRegisterManagedVar(void) { return runtime_refuse(__builtin_return_address(0), "a __managed__ variable", "use cudaMallocManaged"); }

/* This is what <<<...>>> calls first, and its failure skips the launch. */
int __cudaPushCallConfiguration(void) { return runtime_refuse(__builtin_return_address(0), "a kernel launch", NO_KERNELS); }

REFUSE(__cudaPopCallConfiguration, NO_KERNELS)
REFUSE(__cudaGetKernel, NO_KERNELS)
REFUSE(__cudaLaunchKernel, NO_KERNELS)
REFUSE(cudaLaunchCooperativeKernel, NO_KERNELS)
REFUSE(cudaLaunchCooperativeKernelMultiDevice, NO_KERNELS)
REFUSE(cudaLaunchKernel, NO_KERNELS)
REFUSE(cudaLaunchKernelExC, NO_KERNELS)
REFUSE(__cudaGetProcAddress, NULL)

#define GRAPH(name) REFUSE(cudaGraph##name, NULL)
GRAPH(AddChildGraphNode) GRAPH(AddDependencies) GRAPH(AddDependencies_v2) GRAPH(AddEmptyNode) GRAPH(AddEventRecordNode)
GRAPH(AddEventWaitNode) GRAPH(AddExternalSemaphoresSignalNode) GRAPH(AddExternalSemaphoresWaitNode) GRAPH(AddHostNode) GRAPH(AddKernelNode)
GRAPH(AddMemAllocNode) GRAPH(AddMemFreeNode) GRAPH(AddMemcpyNode) GRAPH(AddMemcpyNode1D) GRAPH(AddMemcpyNodeFromSymbol)
GRAPH(AddMemcpyNodeToSymbol) GRAPH(AddMemsetNode) GRAPH(AddNode) GRAPH(AddNode_v2) GRAPH(ChildGraphNodeGetGraph) GRAPH(Clone)
GRAPH(ConditionalHandleCreate) GRAPH(ConditionalHandleCreate_v2) GRAPH(Create) GRAPH(DebugDotPrint) GRAPH(Destroy) GRAPH(DestroyNode)
GRAPH(EventRecordNodeGetEvent) GRAPH(EventRecordNodeSetEvent) GRAPH(EventWaitNodeGetEvent) GRAPH(EventWaitNodeSetEvent)
GRAPH(ExecChildGraphNodeSetParams) GRAPH(ExecDestroy) GRAPH(ExecEventRecordNodeSetEvent) GRAPH(ExecEventWaitNodeSetEvent)
GRAPH(ExecExternalSemaphoresSignalNodeSetParams) GRAPH(ExecExternalSemaphoresWaitNodeSetParams) GRAPH(ExecGetFlags) GRAPH(ExecGetId)
GRAPH(ExecHostNodeSetParams) GRAPH(ExecKernelNodeSetParams) GRAPH(ExecMemcpyNodeSetParams) GRAPH(ExecMemcpyNodeSetParams1D)
GRAPH(ExecMemcpyNodeSetParamsFromSymbol) GRAPH(ExecMemcpyNodeSetParamsToSymbol) GRAPH(ExecMemsetNodeSetParams)
GRAPH(ExecNodeSetParams) GRAPH(ExecUpdate) GRAPH(ExternalSemaphoresSignalNodeGetParams) GRAPH(ExternalSemaphoresSignalNodeSetParams)
GRAPH(ExternalSemaphoresWaitNodeGetParams) GRAPH(ExternalSemaphoresWaitNodeSetParams) GRAPH(GetEdges) GRAPH(GetEdges_v2)
GRAPH(GetId) GRAPH(GetNodes) GRAPH(GetRootNodes) GRAPH(HostNodeGetParams) GRAPH(HostNodeSetParams) GRAPH(Instantiate)
GRAPH(InstantiateWithFlags) GRAPH(InstantiateWithParams) GRAPH(KernelNodeCopyAttributes) GRAPH(KernelNodeGetAttribute)
GRAPH(KernelNodeGetParams) GRAPH(KernelNodeSetAttribute) GRAPH(KernelNodeSetParams) GRAPH(Launch) GRAPH(MemAllocNodeGetParams)
GRAPH(MemFreeNodeGetParams) GRAPH(MemcpyNodeGetParams) GRAPH(MemcpyNodeSetParams) GRAPH(MemcpyNodeSetParams1D)
GRAPH(MemcpyNodeSetParamsFromSymbol) GRAPH(MemcpyNodeSetParamsToSymbol) GRAPH(MemsetNodeGetParams) GRAPH(MemsetNodeSetParams)
GRAPH(NodeFindInClone) GRAPH(NodeGetContainingGraph) GRAPH(NodeGetDependencies) GRAPH(NodeGetDependencies_v2) GRAPH(NodeGetDependentNodes)
GRAPH(NodeGetDependentNodes_v2) GRAPH(NodeGetEnabled) GRAPH(NodeGetLocalId) GRAPH(NodeGetParams) GRAPH(NodeGetToolsId) GRAPH(NodeGetType)
GRAPH(NodeSetEnabled) GRAPH(NodeSetParams) GRAPH(ReleaseUserObject) GRAPH(RemoveDependencies) GRAPH(RemoveDependencies_v2)
GRAPH(RetainUserObject) GRAPH(Upload)

#define ABSENT(name) REFUSE(cuda##name, NULL)
ABSENT(ArrayGetInfo) ABSENT(ArrayGetMemoryRequirements) ABSENT(ArrayGetPlane) ABSENT(ArrayGetSparseProperties) ABSENT(ChooseDevice)
ABSENT(CreateChannelDesc) ABSENT(CreateSurfaceObject) ABSENT(CreateTextureObject) ABSENT(CtxResetPersistingL2Cache)
ABSENT(DestroyExternalMemory) ABSENT(DestroyExternalSemaphore) ABSENT(DestroySurfaceObject) ABSENT(DestroyTextureObject)
ABSENT(DevResourceGenerateDesc) ABSENT(DevSmResourceSplit) ABSENT(DevSmResourceSplitByCount) ABSENT(DeviceDisablePeerAccess)
ABSENT(DeviceFlushGPUDirectRDMAWrites) ABSENT(DeviceGetByPCIBusId) ABSENT(DeviceGetCacheConfig) ABSENT(DeviceGetDefaultMemPool)
ABSENT(DeviceGetDevResource) ABSENT(DeviceGetExecutionCtx) ABSENT(DeviceGetGraphMemAttribute) ABSENT(DeviceGetHostAtomicCapabilities)
ABSENT(DeviceGetLimit) ABSENT(DeviceGetMemPool) ABSENT(DeviceGetNvSciSyncAttributes) ABSENT(DeviceGetP2PAtomicCapabilities)
ABSENT(DeviceGetP2PAttribute) ABSENT(DeviceGetSharedMemConfig) ABSENT(DeviceGetTexture1DLinearMaxWidth)
ABSENT(DeviceGraphMemTrim) ABSENT(DeviceRegisterAsyncNotification) ABSENT(DeviceSetCacheConfig) ABSENT(DeviceSetGraphMemAttribute)
ABSENT(DeviceSetLimit) ABSENT(DeviceSetMemPool) ABSENT(DeviceSetSharedMemConfig) ABSENT(DeviceUnregisterAsyncNotification)
ABSENT(EGLStreamConsumerAcquireFrame) ABSENT(EGLStreamConsumerConnect) ABSENT(EGLStreamConsumerConnectWithFlags)
ABSENT(EGLStreamConsumerDisconnect) ABSENT(EGLStreamConsumerReleaseFrame) ABSENT(EGLStreamProducerConnect)
ABSENT(EGLStreamProducerDisconnect) ABSENT(EGLStreamProducerPresentFrame) ABSENT(EGLStreamProducerReturnFrame)
ABSENT(EventCreateFromEGLSync) ABSENT(ExecutionCtxDestroy) ABSENT(ExecutionCtxGetDevResource) ABSENT(ExecutionCtxGetDevice)
ABSENT(ExecutionCtxGetId) ABSENT(ExecutionCtxRecordEvent) ABSENT(ExecutionCtxStreamCreate) ABSENT(ExecutionCtxSynchronize)
ABSENT(ExecutionCtxWaitEvent) ABSENT(ExternalMemoryGetMappedBuffer) ABSENT(ExternalMemoryGetMappedMipmappedArray) ABSENT(FreeArray)
ABSENT(FreeAsync) ABSENT(FreeMipmappedArray) ABSENT(FuncGetAttributes) ABSENT(FuncGetName) ABSENT(FuncGetParamCount)
ABSENT(FuncGetParamInfo) ABSENT(FuncSetAttribute) ABSENT(FuncSetCacheConfig) ABSENT(FuncSetSharedMemConfig) ABSENT(GLGetDevices)
ABSENT(GLMapBufferObject) ABSENT(GLMapBufferObjectAsync) ABSENT(GLRegisterBufferObject) ABSENT(GLSetBufferObjectMapFlags)
ABSENT(GLSetGLDevice) ABSENT(GLUnmapBufferObject) ABSENT(GLUnmapBufferObjectAsync) ABSENT(GLUnregisterBufferObject)
ABSENT(GetChannelDesc) ABSENT(GetDeviceFlags) ABSENT(GetDriverEntryPoint) ABSENT(GetDriverEntryPointByVersion) ABSENT(GetExportTable)
ABSENT(GetFuncBySymbol) ABSENT(GetKernel) ABSENT(GetMipmappedArrayLevel) ABSENT(GetSurfaceObjectResourceDesc) ABSENT(GetSymbolAddress)
ABSENT(GetSymbolSize) ABSENT(GetTextureObjectResourceDesc) ABSENT(GetTextureObjectResourceViewDesc) ABSENT(GetTextureObjectTextureDesc)
ABSENT(GraphicsEGLRegisterImage) ABSENT(GraphicsGLRegisterBuffer) ABSENT(GraphicsGLRegisterImage) ABSENT(GraphicsMapResources)
ABSENT(GraphicsResourceGetMappedEglFrame) ABSENT(GraphicsResourceGetMappedMipmappedArray) ABSENT(GraphicsResourceGetMappedPointer)
ABSENT(GraphicsResourceSetMapFlags) ABSENT(GraphicsSubResourceGetMappedArray) ABSENT(GraphicsUnmapResources)
ABSENT(GraphicsUnregisterResource) ABSENT(GraphicsVDPAURegisterOutputSurface) ABSENT(GraphicsVDPAURegisterVideoSurface)
ABSENT(GreenCtxCreate) ABSENT(HostGetFlags) ABSENT(HostRegister) ABSENT(HostUnregister) ABSENT(ImportExternalMemory)
ABSENT(ImportExternalSemaphore) ABSENT(InitDevice) ABSENT(IpcCloseMemHandle) ABSENT(IpcGetEventHandle) ABSENT(IpcGetMemHandle)
ABSENT(IpcOpenEventHandle) ABSENT(IpcOpenMemHandle) ABSENT(KernelSetAttributeForDevice) ABSENT(LaunchHostFunc) ABSENT(LaunchHostFunc_v2)
ABSENT(LibraryEnumerateKernels) ABSENT(LibraryGetGlobal) ABSENT(LibraryGetKernel) ABSENT(LibraryGetKernelCount) ABSENT(LibraryGetManaged)
ABSENT(LibraryGetUnifiedFunction) ABSENT(LibraryLoadData) ABSENT(LibraryLoadFromFile) ABSENT(LibraryUnload) ABSENT(LogsCurrent)
ABSENT(LogsDumpToFile) ABSENT(LogsDumpToMemory) ABSENT(LogsRegisterCallback) ABSENT(LogsUnregisterCallback) ABSENT(Malloc3D)
ABSENT(Malloc3DArray) ABSENT(MallocArray) ABSENT(MallocAsync) ABSENT(MallocFromPoolAsync) ABSENT(MallocMipmappedArray) ABSENT(MallocPitch)
ABSENT(MemAdvise) ABSENT(MemAdvise_v2) ABSENT(MemDiscardAndPrefetchBatchAsync) ABSENT(MemDiscardBatchAsync) ABSENT(MemGetDefaultMemPool)
ABSENT(MemGetMemPool) ABSENT(MemPoolCreate) ABSENT(MemPoolDestroy) ABSENT(MemPoolExportPointer) ABSENT(MemPoolExportToShareableHandle)
ABSENT(MemPoolGetAccess) ABSENT(MemPoolGetAttribute) ABSENT(MemPoolImportFromShareableHandle) ABSENT(MemPoolImportPointer)
ABSENT(MemPoolSetAccess) ABSENT(MemPoolSetAttribute) ABSENT(MemPoolTrimTo) ABSENT(MemPrefetchAsync) ABSENT(MemPrefetchAsync_v2)
ABSENT(MemPrefetchBatchAsync) ABSENT(MemRangeGetAttribute) ABSENT(MemRangeGetAttributes) ABSENT(MemSetMemPool) ABSENT(Memcpy2D)
ABSENT(Memcpy2DArrayToArray) ABSENT(Memcpy2DAsync) ABSENT(Memcpy2DFromArray) ABSENT(Memcpy2DFromArrayAsync) ABSENT(Memcpy2DToArray)
ABSENT(Memcpy2DToArrayAsync) ABSENT(Memcpy3D) ABSENT(Memcpy3DAsync) ABSENT(Memcpy3DBatchAsync) ABSENT(Memcpy3DPeer)
ABSENT(Memcpy3DPeerAsync) ABSENT(Memcpy3DWithAttributesAsync) ABSENT(MemcpyArrayToArray) ABSENT(MemcpyBatchAsync)
ABSENT(MemcpyFromArray) ABSENT(MemcpyFromArrayAsync) ABSENT(MemcpyFromSymbol) ABSENT(MemcpyFromSymbolAsync) ABSENT(MemcpyToArray)
ABSENT(MemcpyToArrayAsync) ABSENT(MemcpyToSymbol) ABSENT(MemcpyToSymbolAsync) ABSENT(MemcpyWithAttributesAsync)
ABSENT(Memset2D) ABSENT(Memset2DAsync) ABSENT(Memset3D) ABSENT(Memset3DAsync) ABSENT(MipmappedArrayGetMemoryRequirements)
ABSENT(MipmappedArrayGetSparseProperties) ABSENT(OccupancyAvailableDynamicSMemPerBlock) ABSENT(OccupancyMaxActiveBlocksPerMultiprocessor)
ABSENT(OccupancyMaxActiveBlocksPerMultiprocessorWithFlags) ABSENT(OccupancyMaxActiveClusters) ABSENT(OccupancyMaxPotentialClusterSize)
ABSENT(SetDoubleForDevice) ABSENT(SetDoubleForHost) ABSENT(SetValidDevices) ABSENT(SignalExternalSemaphoresAsync)
ABSENT(SignalExternalSemaphoresAsync_v2) ABSENT(StreamAddCallback) ABSENT(StreamAttachMemAsync) ABSENT(StreamBeginCapture)
ABSENT(StreamBeginCaptureToGraph) ABSENT(StreamCopyAttributes) ABSENT(StreamEndCapture) ABSENT(StreamGetAttribute)
ABSENT(StreamGetCaptureInfo) ABSENT(StreamGetCaptureInfo_v2) ABSENT(StreamGetCaptureInfo_v3) ABSENT(StreamGetDevResource)
ABSENT(StreamGetDevice) ABSENT(StreamGetFlags) ABSENT(StreamGetId) ABSENT(StreamGetPriority) ABSENT(StreamSetAttribute)
ABSENT(StreamUpdateCaptureDependencies) ABSENT(StreamUpdateCaptureDependencies_v2) ABSENT(ThreadExchangeStreamCaptureMode)
ABSENT(ThreadExit) ABSENT(ThreadGetCacheConfig) ABSENT(ThreadGetLimit) ABSENT(ThreadSetCacheConfig) ABSENT(ThreadSetLimit)
ABSENT(ThreadSynchronize) ABSENT(UserObjectCreate) ABSENT(UserObjectRelease) ABSENT(UserObjectRetain) ABSENT(VDPAUGetDevice)
ABSENT(VDPAUSetVDPAUDevice) ABSENT(WaitExternalSemaphoresAsync) ABSENT(WaitExternalSemaphoresAsync_v2)
