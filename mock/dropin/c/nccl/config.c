#include "config.h"

#include <pthread.h>
#include <stdlib.h>

/* FIELD(name, the first version of a config in which NCCL reads it, least value, greatest value) */
#define FIELDS(FIELD) \
    FIELD(blocking, 21400, 0, 1) \
    FIELD(cgaClusterSize, 21700, 0, INT_MAX) \
    FIELD(minCTAs, 21700, 1, INT_MAX) \
    FIELD(maxCTAs, 21700, 1, INT_MAX) \
    FIELD(splitShare, 0, 0, 1) \
    FIELD(collnetEnable, 22700, 0, 1) \
    FIELD(CTAPolicy, 22700, 0, 3) \
    FIELD(shrinkShare, 22700, 0, 1) \
    FIELD(nvlsCTAs, 22700, 1, INT_MAX) \
    FIELD(nChannelsPerNetPeer, 22800, 1, 64) \
    FIELD(nvlinkCentricSched, 22800, 0, 1) \
    FIELD(graphUsageMode, 22900, 0, 2) \
    FIELD(numRmaCtx, 22900, 0, INT_MAX) \
    FIELD(maxP2pPeers, 23000, 1, INT_MAX) \
    FIELD(graphStreamOrdering, 23005, 0, 1) \
    FIELD(launchOrderImplicit, 23100, 0, 1) \
    FIELD(numRmaSig, 23100, 0, INT_MAX) \
    FIELD(rmaEagerInit, 23100, 0, 1) \
    FIELD(hostCftMode, 23100, 1, 3) \
    FIELD(nvlsHostMode, 23100, 0, 3)

#define DESCRIBE(name, since, least, greatest) {#name, offsetof(ncclConfig_t, name), since, least, greatest},
static const struct field {
    const char *name;
    size_t offset;
    unsigned since;
    int least, greatest;
} fields[] = {FIELDS(DESCRIBE)};

#define FIELD_COUNT (sizeof fields / sizeof *fields)

static int *place_of(ncclConfig_t *config, const struct field *field) { return (int *)((char *)config + field->offset); }

/* Returns a copy in which each field that the config is too short or too old to have is undefined. */
static ncclConfig_t complete(const ncclConfig_t *given) {
    ncclConfig_t config = {0};
    for (size_t i = 0; i < FIELD_COUNT; i++) *place_of(&config, &fields[i]) = NCCL_CONFIG_UNDEF_INT;
    memcpy(&config, given, given->size < sizeof config ? given->size : sizeof config);
    for (size_t i = 0; i < FIELD_COUNT; i++)
        if (config.version < fields[i].since) *place_of(&config, &fields[i]) = NCCL_CONFIG_UNDEF_INT;
    return config;
}

static bool is_allowed(const struct field *field, int value) {
    bool disables_all_nvls = field->offset == offsetof(ncclConfig_t, nvlsHostMode) && value == INT_MAX;
    return value == NCCL_CONFIG_UNDEF_INT || disables_all_nvls || (value >= field->least && value <= field->greatest);
}

static void report_out_of_range(const struct field *field, int value, site where) {
    if (field->greatest == INT_MAX) acmock_refuse(where, "the config's %s is %d, want at least %d", field->name, value, field->least);
    else acmock_refuse(where, "the config's %s is %d, want %d to %d", field->name, value, field->least, field->greatest);
}

static int or_default(int value, int fallback) { return value != NCCL_CONFIG_UNDEF_INT ? value : fallback; }

static enum graph_usage usage_of_mode(int mode) {
    if (mode == 0) return GRAPHS_FORBIDDEN;
    return mode == 1 ? GRAPHS_UNMIXED : GRAPHS_MIXED;
}

bool config_read(const ncclConfig_t *given, struct settings *settings, site where) {
    if (given == NULL) return true;
    ncclConfig_t config = complete(given);
    if (config.magic != NCCL_API_MAGIC) {
        acmock_refuse(where, "the config was not initialized with NCCL_CONFIG_INITIALIZER");
        return false;
    }
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        int value = *place_of(&config, &fields[i]);
        if (is_allowed(&fields[i], value)) continue;
        report_out_of_range(&fields[i], value, where);
        return false;
    }
    if (config.maxCTAs != NCCL_CONFIG_UNDEF_INT && config.minCTAs > config.maxCTAs) {
        acmock_refuse(where, "the config's minCTAs is %d, which is above its maxCTAs of %d", config.minCTAs, config.maxCTAs);
        return false;
    }
    struct settings defaults = DEFAULT_SETTINGS;
    settings->blocking = or_default(config.blocking, defaults.blocking);
    settings->shares_in_split = or_default(config.splitShare, false);
    settings->shares_in_shrink = or_default(config.shrinkShare, false);
    settings->rma.contexts = or_default(config.numRmaCtx, defaults.rma.contexts);
    settings->rma.signals = or_default(config.numRmaSig, defaults.rma.signals);
    settings->rma.is_eager = or_default(config.rmaEagerInit, defaults.rma.is_eager);
    settings->graphs = usage_of_mode(config.graphUsageMode);
    return true;
}

static long mixing_support = -1;

static void read_mixing_support(void) {
    const char *text = getenv("NCCL_GRAPH_MIXING_SUPPORT");
    if (text == NULL) return;
    char *end;
    long value = strtol(text, &end, 0);
    if (end != text) mixing_support = value;
}

enum graph_usage config_graph_usage(struct settings settings) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_mixing_support);
    if (mixing_support == 0) return GRAPHS_UNMIXED;
    return mixing_support == 1 ? GRAPHS_MIXED : settings.graphs;
}
