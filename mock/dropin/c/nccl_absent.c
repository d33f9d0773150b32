/* libnccl.so.2: what the mock lacks. Every function of the real library is here, so that a program which only links it still starts. */
#include "mock.h"

#define INVALID_USAGE 5

HIDDEN int group_fail(int result);

__attribute__((noinline)) static int refuse(const void *return_address, const char *function) {
    acmock_unsupported(acmock_site(return_address), function, NULL);
    return group_fail(INVALID_USAGE);
}

#define NO(name) int nccl##name(void) { return refuse(__builtin_return_address(0), __func__); }
NO(AllGatherConfig) NO(AllReduceConfig) NO(AlltoAllConfig) NO(BroadcastConfig) NO(CommGetUniqueId) NO(CommGrow) NO(CommMemStats)
NO(CommQueryProperties) NO(CommResume) NO(CommRevoke) NO(CommShrink) NO(CommSuspend) NO(DevCommCreate) NO(DevCommDestroy) NO(GatherConfig)
NO(GetCftDeviceLeInfo) NO(GetLsaDevicePointer) NO(GetLsaMultimemDevicePointer) NO(GetMultimemDeviceLeInfo) NO(GetMultimemDevicePointer)
NO(GetPeerDeviceLeInfo) NO(GetPeerDevicePointer) NO(GinBarrierCreateRequirement) NO(GinInboxA2ACreateRequirement) NO(GinOutboxCreateRequirement)
NO(GroupSimulateEnd) NO(LLA2ACalcSlots) NO(LLA2ACreateRequirement) NO(LsaBarrierCreateRequirement) NO(ParamBind) NO(ParamDumpAll) NO(ParamGet)
NO(ParamGetAllParameterKeys) NO(ParamGetI16) NO(ParamGetI32) NO(ParamGetI64) NO(ParamGetI8) NO(ParamGetParameter) NO(ParamGetStr) NO(ParamGetU16)
NO(ParamGetU32) NO(ParamGetU64) NO(ParamGetU8) NO(PutSignal) NO(RedOpCreatePreMulSum) NO(RedOpDestroy) NO(ReduceConfig) NO(ReduceScatterConfig)
NO(ResetDebugInit) NO(ResetDebugInitInternal) NO(ScatterConfig) NO(SetEncryption) NO(Signal) NO(TeamCft) NO(TeamCftMultimem) NO(TeamLsa) NO(TeamRail)
NO(TeamRankToLsa) NO(TeamRankToWorld) NO(TeamWorld) NO(WaitSignal) NO(WinGetUserPtr)
