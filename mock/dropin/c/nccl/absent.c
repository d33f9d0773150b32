/* What the mock lacks. Every function of the real library is here, so that a program which only links it still starts. */
#include "refusal.h"

/* Defines ncclNAME as a function that refuses. */
#define ABSENT(name) __attribute__((weak)) int nccl##name(void) { return nccl_refuse(__builtin_return_address(0), __func__); }

ABSENT(AllGatherConfig) ABSENT(AllReduceConfig) ABSENT(AlltoAllConfig) ABSENT(BroadcastConfig) ABSENT(CommGetUniqueId) ABSENT(CommGrow)
ABSENT(CommMemStats) ABSENT(CommQueryProperties) ABSENT(CommResume) ABSENT(CommRevoke) ABSENT(CommShrink) ABSENT(CommSuspend)
ABSENT(DevCommCreate) ABSENT(DevCommDestroy) ABSENT(GatherConfig) ABSENT(GetCftDeviceLeInfo) ABSENT(GetLsaDevicePointer)
ABSENT(GetLsaMultimemDevicePointer) ABSENT(GetMultimemDeviceLeInfo) ABSENT(GetMultimemDevicePointer) ABSENT(GetPeerDeviceLeInfo)
ABSENT(GetPeerDevicePointer) ABSENT(GinBarrierCreateRequirement) ABSENT(GinInboxA2ACreateRequirement) ABSENT(GinOutboxCreateRequirement)
ABSENT(GroupSimulateEnd) ABSENT(LLA2ACalcSlots) ABSENT(LLA2ACreateRequirement) ABSENT(LsaBarrierCreateRequirement) ABSENT(ParamBind)
ABSENT(ParamDumpAll) ABSENT(ParamGet) ABSENT(ParamGetAllParameterKeys) ABSENT(ParamGetI16) ABSENT(ParamGetI32) ABSENT(ParamGetI64)
ABSENT(ParamGetI8) ABSENT(ParamGetParameter) ABSENT(ParamGetStr) ABSENT(ParamGetU16) ABSENT(ParamGetU32) ABSENT(ParamGetU64)
ABSENT(ParamGetU8) ABSENT(PutSignal) ABSENT(RedOpCreatePreMulSum) ABSENT(RedOpDestroy) ABSENT(ReduceConfig) ABSENT(ReduceScatterConfig)
ABSENT(ResetDebugInit) ABSENT(ResetDebugInitInternal) ABSENT(ScatterConfig) ABSENT(SetEncryption) ABSENT(Signal) ABSENT(TeamCft)
ABSENT(TeamCftMultimem) ABSENT(TeamLsa) ABSENT(TeamRail) ABSENT(TeamRankToLsa) ABSENT(TeamRankToWorld) ABSENT(TeamWorld) ABSENT(WaitSignal)
ABSENT(WinGetUserPtr)
