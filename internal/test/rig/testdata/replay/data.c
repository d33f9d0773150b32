/* Collectives, transfers, one-sided calls and reduction ops. */
#include <stdio.h>
#include <string.h>

#include "replay.h"

static ncclRedOp_t made_ops[SLOTS];

/* A peer is a number, or the rank that is "next" or "previous" in the communicator. */
static int peer(void) {
    if (has("peer", "next")) return (own_rank() + 1) % comm_size();
    if (has("peer", "previous")) return (own_rank() + comm_size() - 1) % comm_size();
    return number("peer", 0);
}

static size_t count(void) { return (size_t)number("count", 1); }
static ncclDataType_t type(void) { return (ncclDataType_t)number("type", ncclInt32); }

/* An op is a number, or the one that was "made" in the slot. */
static ncclRedOp_t op(void) { return has("op", "made") ? made_ops[number("slot", 0)] : (ncclRedOp_t)number("op", ncclSum); }

/* The scalar is on the host, unless the line says "scalar=device". */
static ncclResult_t create_op(void) {
    static long long host_scalar;
    bool is_on_device = has("scalar", "device");
    void *scalar = unless_null("scalar", is_on_device ? (void *)device_memory : &host_scalar);
    ncclScalarResidence_t residence = (ncclScalarResidence_t)number("residence", is_on_device ? ncclScalarDevice : ncclScalarHostImmediate);
    return CALL(ncclRedOpCreatePreMulSum)(unless_null("into", &made_ops[number("slot", 0)]), scalar, type(), residence, comm());
}

static const ncclCollConfig_t *config(void) {
#define FIELD(name) {#name, offsetof(ncclCollConfig_t, name)}
    static const struct field fields[] = {
        FIELD(magic), FIELD(version), FIELD(minCTAs), FIELD(maxCTAs), FIELD(nvlsCTAs), FIELD(cgaClusterSize), FIELD(forceAlgSelection),
        FIELD(CTAPolicy), {0},
    };
    static ncclCollConfig_t configs[MAX_LINES];
    static char selections[MAX_LINES][64];
    ncclCollConfig_t *given = &configs[line_number];
    *given = (ncclCollConfig_t)NCCL_COLLCONFIG_INITIALIZER;
    given->size = (size_t)number("size", sizeof *given);
    set_fields(given, fields);
    const char *selection = find("algSelection");
    if (selection != NULL) {
        snprintf(selections[line_number], sizeof *selections, "%.*s", (int)strcspn(selection, " \n"), selection);
        given->algSelection = selections[line_number];
    }
    return unless_null("config", given);
}

/* Reports whether the line calls the collective, in either of its forms. */
#define IS_EITHER(name) (is(#name) || is(#name "Config"))
#define CALL_EITHER(name, ...) (is(#name) ? CALL(name)(__VA_ARGS__, comm(), stream) : CALL(name##Config)(__VA_ARGS__, comm(), stream, config()))

static int communicate(void) {
    void *send = buffer("send", 0), *recv = buffer("recv", 1);
    int root = number("root", 0);
    if (IS_EITHER(ncclAllReduce)) return CALL_EITHER(ncclAllReduce, send, recv, count(), type(), op());
    if (IS_EITHER(ncclReduceScatter)) return CALL_EITHER(ncclReduceScatter, send, recv, count(), type(), op());
    if (IS_EITHER(ncclReduce)) return CALL_EITHER(ncclReduce, send, recv, count(), type(), op(), root);
    if (IS_EITHER(ncclBroadcast)) return CALL_EITHER(ncclBroadcast, send, recv, count(), type(), root);
    if (IS_EITHER(ncclAllGather)) return CALL_EITHER(ncclAllGather, send, recv, count(), type());
    if (IS_EITHER(ncclAlltoAll)) return CALL_EITHER(ncclAlltoAll, send, recv, count(), type());
    if (IS_EITHER(ncclGather)) return CALL_EITHER(ncclGather, send, recv, count(), type(), root);
    if (IS_EITHER(ncclScatter)) return CALL_EITHER(ncclScatter, send, recv, count(), type(), root);
    if (is("ncclBcast")) return CALL(ncclBcast)(recv, count(), type(), root, comm(), stream);
    if (is("ncclSend")) return CALL(ncclSend)(send, count(), type(), peer(), comm(), stream);
    if (is("ncclRecv")) return CALL(ncclRecv)(recv, count(), type(), peer(), comm(), stream);
    return ABSENT;
}

/* A put goes to the offset "at" of the slot's window. */
static int call_one_sided(void) {
    int signal = number("signal", 0), context = number("context", 0);
    unsigned flags = (unsigned)number("flags", 0);
    if (is("ncclSignal")) return CALL(ncclSignal)(peer(), signal, context, flags, comm(), stream);
    if (is("ncclPutSignal"))
        return CALL(ncclPutSignal)(buffer("send", 0), count(), type(), peer(), window(), (size_t)number("at", BUFFER_BYTES), signal, context, flags,
                                   comm(), stream);
    if (!is("ncclWaitSignal")) return ABSENT;
    ncclWaitSignalDesc_t wait = {.opCnt = number("signals", 1), .peer = peer(), .sigIdx = signal, .ctx = context};
    return CALL(ncclWaitSignal)(number("count", 1), unless_null("waits", &wait), comm(), stream);
}

int call_about_data(void) {
    if (is("ncclRedOpCreatePreMulSum")) return create_op();
    if (is("ncclRedOpDestroy")) return CALL(ncclRedOpDestroy)(op(), comm());
    int result = call_one_sided();
    return result != ABSENT ? result : communicate();
}
