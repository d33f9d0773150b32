/* The config of one collective, as NCCL 2.32 checks it. None of it changes what the mock computes. */
#ifndef ALLCHECK_NCCL_CALL_CONFIG_H
#define ALLCHECK_NCCL_CALL_CONFIG_H

#include "api.h"

/* What a group keeps of a call's config. */
struct call_options {
    int64_t comm, stream;
    site where;
    /* What the ranks must agree on, as in "maxCTAs 4". It is from malloc. */
    char *terms;
    /* It is negative if it is not set. */
    int cluster_size;
    cudaEvent_t launch_event;
};

/* Fills *config, with defaults for what the given one is too short to have. Returns whether it is valid, and reports it otherwise. */
HIDDEN bool call_config_read(const ncclCollConfig_t *given, ncclCollConfig_t *config, const char *function, site where);
/* Returns false, and reports it, if the config forces a choice of algorithms that has none for this kind of call. */
HIDDEN bool call_config_can_be_honored(const ncclCollConfig_t *config, enum kind kind, const char *function, site where);
/* Returns whether it forces a choice that has only algorithms for symmetric windows. */
HIDDEN bool call_config_needs_window(const ncclCollConfig_t *config, enum kind kind);

HIDDEN struct call_options call_config_options(const ncclCollConfig_t *config, const struct call *call);

#endif
