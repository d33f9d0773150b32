/* The checks that NCCL 2.32 makes of a communicator's config. */
#ifndef ALLCHECK_NCCL_CONFIG_H
#define ALLCHECK_NCCL_CONFIG_H

#include "api.h"

/* Returns whether NCCL would take the config, and reports it otherwise. On success it sets *blocking, unless the config is NULL. */
HIDDEN bool config_read(const ncclConfig_t *config, bool *blocking, site where);

#endif
