/* libcudart: what the mock lacks. Every function of the real libraries is here, so that a program which only links it still starts. */
#include "gpu_results.h"
#include "mock.h"

HIDDEN int runtime_error(int error);

#define NO_KERNELS "it runs no kernels, so do the same work on the host when testing"

__attribute__((noinline)) static int refuse(const void *return_address, const char *what, const char *advice) {
    acmock_unsupported(acmock_deep_site(return_address), what, advice);
    return runtime_error(GPU_NOT_SUPPORTED);
}

/* The aliases are the names under nvcc's "--default-stream per-thread". */
#define REFUSE(name, advice) \
    int name(void) { return refuse(__builtin_return_address(0), #name, advice); } \
    int name##_ptsz(void) __attribute__((alias(#name))), name##_ptds(void) __attribute__((alias(#name)));

/* nvcc's code announces its kernels at start-up, whether or not it launches any. */
static void *module;
void **__cudaRegisterFatBinary(void) { return &module; }
char __cudaInitModule(void) { return 1; }
#define IGNORE(name) void __cuda##name(void) {}
IGNORE(RegisterFatBinaryEnd) IGNORE(RegisterFunction) IGNORE(RegisterVar) IGNORE(RegisterHostVar) IGNORE(RegisterUnifiedTable)
IGNORE(UnregisterFatBinary)

/* This is what <<<...>>> calls first, and its failure skips the launch. */
int __cudaPushCallConfiguration(void) { return refuse(__builtin_return_address(0), "a kernel launch", NO_KERNELS); }
int __cudaRegisterManagedVar(void) { return refuse(__builtin_return_address(0), "a __managed__ variable", "use cudaMallocManaged"); }
REFUSE(__cudaPopCallConfiguration, NO_KERNELS) REFUSE(__cudaGetKernel, NO_KERNELS) REFUSE(__cudaLaunchKernel, NO_KERNELS)
REFUSE(__cudaGetProcAddress, NULL)

#define LAUNCH(name) REFUSE(cuda##name, NO_KERNELS)
LAUNCH(LaunchCooperativeKernel) LAUNCH(LaunchCooperativeKernelMultiDevice) LAUNCH(LaunchKernel) LAUNCH(LaunchKernelExC)

#define GRAPH(name) REFUSE(cudaGraph##name, NULL)
GRAPH(AddChildGraphNode) GRAPH(AddDependencies) GRAPH(AddDependencies_v2) GRAPH(AddEmptyNode) GRAPH(AddEventRecordNode) GRAPH(AddEventWaitNode)
GRAPH(AddExternalSemaphoresSignalNode) GRAPH(AddExternalSemaphoresWaitNode) GRAPH(AddHostNode) GRAPH(AddKernelNode) GRAPH(AddMemAllocNode)
GRAPH(AddMemFreeNode) GRAPH(AddMemcpyNode) GRAPH(AddMemcpyNode1D) GRAPH(AddMemcpyNodeFromSymbol) GRAPH(AddMemcpyNodeToSymbol) GRAPH(AddMemsetNode)
GRAPH(AddNode) GRAPH(AddNode_v2) GRAPH(ChildGraphNodeGetGraph) GRAPH(Clone) GRAPH(ConditionalHandleCreate) GRAPH(ConditionalHandleCreate_v2)
GRAPH(Create) GRAPH(DebugDotPrint) GRAPH(Destroy) GRAPH(DestroyNode) GRAPH(EventRecordNodeGetEvent) GRAPH(EventRecordNodeSetEvent)
GRAPH(EventWaitNodeGetEvent) GRAPH(EventWaitNodeSetEvent) GRAPH(ExecChildGraphNodeSetParams) GRAPH(ExecDestroy) GRAPH(ExecEventRecordNodeSetEvent)
GRAPH(ExecEventWaitNodeSetEvent) GRAPH(ExecExternalSemaphoresSignalNodeSetParams) GRAPH(ExecExternalSemaphoresWaitNodeSetParams) GRAPH(ExecGetFlags)
GRAPH(ExecGetId) GRAPH(ExecHostNodeSetParams) GRAPH(ExecKernelNodeSetParams) GRAPH(ExecMemcpyNodeSetParams) GRAPH(ExecMemcpyNodeSetParams1D)
GRAPH(ExecMemcpyNodeSetParamsFromSymbol) GRAPH(ExecMemcpyNodeSetParamsToSymbol) GRAPH(ExecMemsetNodeSetParams) GRAPH(ExecNodeSetParams)
GRAPH(ExecUpdate) GRAPH(ExternalSemaphoresSignalNodeGetParams) GRAPH(ExternalSemaphoresSignalNodeSetParams) GRAPH(ExternalSemaphoresWaitNodeGetParams)
GRAPH(ExternalSemaphoresWaitNodeSetParams) GRAPH(GetEdges) GRAPH(GetEdges_v2) GRAPH(GetId) GRAPH(GetNodes) GRAPH(GetRootNodes)
GRAPH(HostNodeGetParams) GRAPH(HostNodeSetParams) GRAPH(Instantiate) GRAPH(InstantiateWithFlags) GRAPH(InstantiateWithParams)
GRAPH(KernelNodeCopyAttributes) GRAPH(KernelNodeGetAttribute) GRAPH(KernelNodeGetParams) GRAPH(KernelNodeSetAttribute) GRAPH(KernelNodeSetParams)
GRAPH(Launch) GRAPH(MemAllocNodeGetParams) GRAPH(MemFreeNodeGetParams) GRAPH(MemcpyNodeGetParams) GRAPH(MemcpyNodeSetParams)
GRAPH(MemcpyNodeSetParams1D) GRAPH(MemcpyNodeSetParamsFromSymbol) GRAPH(MemcpyNodeSetParamsToSymbol) GRAPH(MemsetNodeGetParams)
GRAPH(MemsetNodeSetParams) GRAPH(NodeFindInClone) GRAPH(NodeGetContainingGraph) GRAPH(NodeGetDependencies) GRAPH(NodeGetDependencies_v2)
GRAPH(NodeGetDependentNodes) GRAPH(NodeGetDependentNodes_v2) GRAPH(NodeGetEnabled) GRAPH(NodeGetLocalId) GRAPH(NodeGetParams) GRAPH(NodeGetToolsId)
GRAPH(NodeGetType) GRAPH(NodeSetEnabled) GRAPH(NodeSetParams) GRAPH(ReleaseUserObject) GRAPH(RemoveDependencies) GRAPH(RemoveDependencies_v2)
GRAPH(RetainUserObject) GRAPH(Upload)

#define NO(name) REFUSE(cuda##name, NULL)
NO(ArrayGetInfo) NO(ArrayGetMemoryRequirements) NO(ArrayGetPlane) NO(ArrayGetSparseProperties) NO(ChooseDevice) NO(CreateChannelDesc)
NO(CreateSurfaceObject) NO(CreateTextureObject) NO(CtxResetPersistingL2Cache) NO(DestroyExternalMemory) NO(DestroyExternalSemaphore)
NO(DestroySurfaceObject) NO(DestroyTextureObject) NO(DevResourceGenerateDesc) NO(DevSmResourceSplit) NO(DevSmResourceSplitByCount)
NO(DeviceDisablePeerAccess) NO(DeviceFlushGPUDirectRDMAWrites) NO(DeviceGetByPCIBusId) NO(DeviceGetCacheConfig) NO(DeviceGetDefaultMemPool)
NO(DeviceGetDevResource) NO(DeviceGetExecutionCtx) NO(DeviceGetGraphMemAttribute) NO(DeviceGetHostAtomicCapabilities) NO(DeviceGetLimit)
NO(DeviceGetMemPool) NO(DeviceGetNvSciSyncAttributes) NO(DeviceGetP2PAtomicCapabilities) NO(DeviceGetP2PAttribute) NO(DeviceGetSharedMemConfig)
NO(DeviceGetTexture1DLinearMaxWidth) NO(DeviceGraphMemTrim) NO(DeviceRegisterAsyncNotification) NO(DeviceSetCacheConfig)
NO(DeviceSetGraphMemAttribute) NO(DeviceSetLimit) NO(DeviceSetMemPool) NO(DeviceSetSharedMemConfig) NO(DeviceUnregisterAsyncNotification)
NO(EGLStreamConsumerAcquireFrame) NO(EGLStreamConsumerConnect) NO(EGLStreamConsumerConnectWithFlags) NO(EGLStreamConsumerDisconnect)
NO(EGLStreamConsumerReleaseFrame) NO(EGLStreamProducerConnect) NO(EGLStreamProducerDisconnect) NO(EGLStreamProducerPresentFrame)
NO(EGLStreamProducerReturnFrame) NO(EventCreateFromEGLSync) NO(ExecutionCtxDestroy) NO(ExecutionCtxGetDevResource) NO(ExecutionCtxGetDevice)
NO(ExecutionCtxGetId) NO(ExecutionCtxRecordEvent) NO(ExecutionCtxStreamCreate) NO(ExecutionCtxSynchronize) NO(ExecutionCtxWaitEvent)
NO(ExternalMemoryGetMappedBuffer) NO(ExternalMemoryGetMappedMipmappedArray) NO(FreeArray) NO(FreeAsync) NO(FreeMipmappedArray) NO(FuncGetAttributes)
NO(FuncGetName) NO(FuncGetParamCount) NO(FuncGetParamInfo) NO(FuncSetAttribute) NO(FuncSetCacheConfig) NO(FuncSetSharedMemConfig) NO(GLGetDevices)
NO(GLMapBufferObject) NO(GLMapBufferObjectAsync) NO(GLRegisterBufferObject) NO(GLSetBufferObjectMapFlags) NO(GLSetGLDevice) NO(GLUnmapBufferObject)
NO(GLUnmapBufferObjectAsync) NO(GLUnregisterBufferObject) NO(GetChannelDesc) NO(GetDeviceFlags) NO(GetDriverEntryPoint)
NO(GetDriverEntryPointByVersion) NO(GetExportTable) NO(GetFuncBySymbol) NO(GetKernel) NO(GetMipmappedArrayLevel) NO(GetSurfaceObjectResourceDesc)
NO(GetSymbolAddress) NO(GetSymbolSize) NO(GetTextureObjectResourceDesc) NO(GetTextureObjectResourceViewDesc) NO(GetTextureObjectTextureDesc)
NO(GraphicsEGLRegisterImage) NO(GraphicsGLRegisterBuffer) NO(GraphicsGLRegisterImage) NO(GraphicsMapResources) NO(GraphicsResourceGetMappedEglFrame)
NO(GraphicsResourceGetMappedMipmappedArray) NO(GraphicsResourceGetMappedPointer) NO(GraphicsResourceSetMapFlags) NO(GraphicsSubResourceGetMappedArray)
NO(GraphicsUnmapResources) NO(GraphicsUnregisterResource) NO(GraphicsVDPAURegisterOutputSurface) NO(GraphicsVDPAURegisterVideoSurface)
NO(GreenCtxCreate) NO(HostGetFlags) NO(HostRegister) NO(HostUnregister) NO(ImportExternalMemory) NO(ImportExternalSemaphore) NO(InitDevice)
NO(IpcCloseMemHandle) NO(IpcGetEventHandle) NO(IpcGetMemHandle) NO(IpcOpenEventHandle) NO(IpcOpenMemHandle) NO(KernelSetAttributeForDevice)
NO(LaunchHostFunc) NO(LaunchHostFunc_v2) NO(LibraryEnumerateKernels) NO(LibraryGetGlobal) NO(LibraryGetKernel) NO(LibraryGetKernelCount)
NO(LibraryGetManaged) NO(LibraryGetUnifiedFunction) NO(LibraryLoadData) NO(LibraryLoadFromFile) NO(LibraryUnload) NO(LogsCurrent) NO(LogsDumpToFile)
NO(LogsDumpToMemory) NO(LogsRegisterCallback) NO(LogsUnregisterCallback) NO(Malloc3D) NO(Malloc3DArray) NO(MallocArray) NO(MallocAsync)
NO(MallocFromPoolAsync) NO(MallocMipmappedArray) NO(MallocPitch) NO(MemAdvise) NO(MemAdvise_v2) NO(MemDiscardAndPrefetchBatchAsync)
NO(MemDiscardBatchAsync) NO(MemGetDefaultMemPool) NO(MemGetMemPool) NO(MemPoolCreate) NO(MemPoolDestroy) NO(MemPoolExportPointer)
NO(MemPoolExportToShareableHandle) NO(MemPoolGetAccess) NO(MemPoolGetAttribute) NO(MemPoolImportFromShareableHandle) NO(MemPoolImportPointer)
NO(MemPoolSetAccess) NO(MemPoolSetAttribute) NO(MemPoolTrimTo) NO(MemPrefetchAsync) NO(MemPrefetchAsync_v2) NO(MemPrefetchBatchAsync)
NO(MemRangeGetAttribute) NO(MemRangeGetAttributes) NO(MemSetMemPool) NO(Memcpy2D) NO(Memcpy2DArrayToArray) NO(Memcpy2DAsync) NO(Memcpy2DFromArray)
NO(Memcpy2DFromArrayAsync) NO(Memcpy2DToArray) NO(Memcpy2DToArrayAsync) NO(Memcpy3D) NO(Memcpy3DAsync) NO(Memcpy3DBatchAsync) NO(Memcpy3DPeer)
NO(Memcpy3DPeerAsync) NO(Memcpy3DWithAttributesAsync) NO(MemcpyArrayToArray) NO(MemcpyBatchAsync) NO(MemcpyFromArray) NO(MemcpyFromArrayAsync)
NO(MemcpyFromSymbol) NO(MemcpyFromSymbolAsync) NO(MemcpyToArray) NO(MemcpyToArrayAsync) NO(MemcpyToSymbol) NO(MemcpyToSymbolAsync)
NO(MemcpyWithAttributesAsync) NO(Memset2D) NO(Memset2DAsync) NO(Memset3D) NO(Memset3DAsync) NO(MipmappedArrayGetMemoryRequirements)
NO(MipmappedArrayGetSparseProperties) NO(OccupancyAvailableDynamicSMemPerBlock) NO(OccupancyMaxActiveBlocksPerMultiprocessor)
NO(OccupancyMaxActiveBlocksPerMultiprocessorWithFlags) NO(OccupancyMaxActiveClusters) NO(OccupancyMaxPotentialClusterSize) NO(SetDoubleForDevice)
NO(SetDoubleForHost) NO(SetValidDevices) NO(SignalExternalSemaphoresAsync) NO(SignalExternalSemaphoresAsync_v2) NO(StreamAddCallback)
NO(StreamAttachMemAsync) NO(StreamBeginCapture) NO(StreamBeginCaptureToGraph) NO(StreamCopyAttributes) NO(StreamEndCapture) NO(StreamGetAttribute)
NO(StreamGetCaptureInfo) NO(StreamGetCaptureInfo_v2) NO(StreamGetCaptureInfo_v3) NO(StreamGetDevResource) NO(StreamGetDevice) NO(StreamGetFlags)
NO(StreamGetId) NO(StreamGetPriority) NO(StreamSetAttribute) NO(StreamUpdateCaptureDependencies) NO(StreamUpdateCaptureDependencies_v2)
NO(ThreadExchangeStreamCaptureMode) NO(ThreadExit) NO(ThreadGetCacheConfig) NO(ThreadGetLimit) NO(ThreadSetCacheConfig) NO(ThreadSetLimit)
NO(ThreadSynchronize) NO(UserObjectCreate) NO(UserObjectRelease) NO(UserObjectRetain) NO(VDPAUGetDevice) NO(VDPAUSetVDPAUDevice)
NO(WaitExternalSemaphoresAsync) NO(WaitExternalSemaphoresAsync_v2)
