/* The checks that NCCL 2.32 makes of a communicator's config. */
#ifndef ALLCHECK_NCCL_CONFIG_H
#define ALLCHECK_NCCL_CONFIG_H

#include "api.h"

/* What a communicator has for one-sided calls: its contexts, the signals of each, and whether they are there before any window. */
struct rma {
    int contexts, signals;
    bool is_eager;
};

/* The part of a config that the mock heeds. */
struct settings {
    bool blocking, shares_in_split, shares_in_shrink;
    struct rma rma;
    enum graph_usage graphs;
};

#define DEFAULT_SETTINGS ((struct settings){.blocking = true, .rma = {.contexts = 1, .signals = 1}})

/* Returns whether NCCL would take the config, and reports it otherwise. On success it replaces *settings, unless the config is NULL. */
HIDDEN bool config_read(const ncclConfig_t *config, struct settings *settings, site where);

/* NCCL_GRAPH_MIXING_SUPPORT overrides the settings. As in NCCL, it is read only once. */
HIDDEN enum graph_usage config_graph_usage(struct settings settings);

#endif
