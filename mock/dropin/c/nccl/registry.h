/* The parameters that NCCL 2.32 lets a program read, and how each takes its value from the environment. None changes what the mock does. */
#ifndef ALLCHECK_NCCL_REGISTRY_H
#define ALLCHECK_NCCL_REGISTRY_H

#include "api.h"

enum parameter_type {
    PARAMETER_BOOL, PARAMETER_LEVEL, PARAMETER_BITS_32, PARAMETER_BITS_64, PARAMETER_TEXT, PARAMETER_INT_32, PARAMETER_UINT_8, PARAMETER_UINT_16,
};

/* A word that a parameter takes. A list ends with one that has no name. */
struct option {
    const char *name;
    uint64_t value;
};

/* A handle points at one of these. */
struct ncclParamHandle {
    const char *key;
    enum parameter_type type;
    /* An integer need have none. */
    const struct option *options;
    /* What an integer may be, besides its options. */
    int64_t least, greatest;
    bool skips_unknown_words;
    /* The default, as the variable would give it, or NULL for 0 or no text. */
    const char *fallback;
    /* A private parameter is listed only if NCCL_PARAM_DUMP_ALL is on. A cached one keeps its first value, unless NCCL_NO_CACHE names it. */
    bool is_private, is_cached;
};

enum { PARAMETER_COUNT = 24 };
HIDDEN extern const struct ncclParamHandle parameters[PARAMETER_COUNT];

struct parameter_value {
    /* It is 0 for a text. */
    uint64_t number;
    /* The value as NCCL writes it. It is valid until this thread's next call of parameter_read. */
    const char *text;
    bool is_default;
};

/* Returns NULL if there is none. */
HIDDEN const struct ncclParamHandle *parameter_find(const char *key);
/* A variable that is not valid counts as not set. */
HIDDEN struct parameter_value parameter_read(const struct ncclParamHandle *parameter);
/* Returns the size of the parameter's C type, or 0 for a text. */
HIDDEN size_t parameter_size(const struct ncclParamHandle *parameter);

#endif
