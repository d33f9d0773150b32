#include "call_config.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

bool call_config_read(const ncclCollConfig_t *given, ncclCollConfig_t *config, const char *function, site where) {
    *config = (ncclCollConfig_t)NCCL_COLLCONFIG_INITIALIZER;
    config->magic = 0;
    memcpy(config, given, given->size < sizeof *config ? given->size : sizeof *config);
    if (config->magic != NCCL_API_MAGIC) {
        acmock_refuse(where, "%s: the config was not initialized with NCCL_COLLCONFIG_INITIALIZER", function);
        return false;
    }
    if (config->forceAlgSelection != 0 && config->forceAlgSelection != 1) {
        acmock_refuse(where, "%s: the config's forceAlgSelection is %d, want 0 or 1", function, config->forceAlgSelection);
        return false;
    }
    if (config->CTAPolicy != NCCL_CONFIG_UNDEF_INT && (config->CTAPolicy < 0 || config->CTAPolicy > 3)) {
        acmock_refuse(where, "%s: the config's CTAPolicy is %d, want 0 to 3", function, config->CTAPolicy);
        return false;
    }
    return true;
}

enum {
    FOR_ALL_REDUCE = 1 << KIND_ALL_REDUCE,
    FOR_ALL_GATHER = 1 << KIND_ALL_GATHER,
    FOR_REDUCE_SCATTER = 1 << KIND_REDUCE_SCATTER,
    FOR_HALVES = FOR_ALL_GATHER | FOR_REDUCE_SCATTER,
    FOR_ANY = FOR_ALL_REDUCE | FOR_HALVES | 1 << KIND_BROADCAST | 1 << KIND_REDUCE,
};

/* An algorithm whose name starts so needs buffers in a symmetric window. */
#define SYMMETRIC_PREFIX "SYMK_"

/* An all-to-all, a gather and a scatter have none. */
static const struct algorithm {
    const char *name;
    int kinds;
} algorithms[] = {
    {"TREE_LL", FOR_ALL_REDUCE},
    {"TREE_LL128", FOR_ALL_REDUCE},
    {"TREE_SIMPLE", FOR_ALL_REDUCE},
    {"RING_LL", FOR_ANY},
    {"RING_LL128", FOR_ANY},
    {"RING_SIMPLE", FOR_ANY},
    {"COLLNET_DIRECT_SIMPLE", FOR_ALL_REDUCE | FOR_HALVES},
    {"COLLNET_CHAIN_SIMPLE", FOR_ALL_REDUCE},
    {"NVLS_SIMPLE", FOR_ALL_REDUCE | FOR_HALVES},
    {"NVLSTREE_SIMPLE", FOR_ALL_REDUCE},
    {"PAT_SIMPLE", FOR_HALVES},
    {"SYMK_AGxLL_R", FOR_ALL_REDUCE},
    {"SYMK_AGxLLMC_R", FOR_ALL_REDUCE},
    {"SYMK_RSxTmaLD_AGxTmaST", FOR_ALL_REDUCE},
    {"SYMK_RSxLD_AGxST", FOR_ALL_REDUCE},
    {"SYMK_RSxLDMC_AGxSTMC", FOR_ALL_REDUCE},
    {"SYMK_LL", FOR_HALVES},
    {"SYMK_LLMC", FOR_ALL_GATHER},
    {"SYMK_TmaST", FOR_ALL_GATHER},
    {"SYMK_ST", FOR_ALL_GATHER},
    {"SYMK_TmaSTMC", FOR_ALL_GATHER},
    {"SYMK_STMC", FOR_ALL_GATHER},
    {"SYMK_RailRing_LsaSTMC", FOR_ALL_GATHER},
    {"SYMK_TmaLD", FOR_REDUCE_SCATTER},
    {"SYMK_LD", FOR_REDUCE_SCATTER},
    {"SYMK_LDMC", FOR_REDUCE_SCATTER},
    {"SYMK_RailA2A_LsaLD", FOR_REDUCE_SCATTER},
    {"SYMK_RailA2A_LsaLDMC", FOR_REDUCE_SCATTER},
};

/* A term is the start of some algorithms' names, in any case, or "^" and that for all the others.
 * Returns the kinds of call that they serve, or -1 if no name starts so. */
static int kinds_of_term(const char *term, size_t length, bool has_window) {
    bool is_negated = term[0] == '^';
    bool is_known = false;
    int kinds = 0;
    for (size_t i = 0; i < sizeof algorithms / sizeof *algorithms; i++) {
        bool is_named = strncasecmp(algorithms[i].name, term + is_negated, length - is_negated) == 0;
        bool is_usable = has_window || strncmp(algorithms[i].name, SYMMETRIC_PREFIX, strlen(SYMMETRIC_PREFIX)) != 0;
        is_known = is_known || is_named;
        if (is_usable && is_named != is_negated) kinds |= algorithms[i].kinds;
    }
    return is_known && length > is_negated ? kinds : -1;
}

/* A selection is terms with commas between them. Returns the kinds of call that they serve, and none if any term is unknown. */
static int kinds_of_selection(const char *selection, bool has_window) {
    int kinds = 0;
    for (const char *term = selection + strspn(selection, ", \t"); *term != 0; term += strspn(term, ", \t")) {
        size_t length = strcspn(term, ",");
        while (isblank((unsigned char)term[length - 1])) length--;
        int served = kinds_of_term(term, length, has_window);
        if (served < 0) return 0;
        kinds |= served;
        term += length;
    }
    return kinds;
}

static bool has_selection(const ncclCollConfig_t *config) { return config->algSelection != NULL && config->algSelection[0] != 0; }

static bool forces_selection(const ncclCollConfig_t *config) { return has_selection(config) && config->forceAlgSelection; }

bool call_config_needs_window(const ncclCollConfig_t *config, enum kind kind) {
    return forces_selection(config) && (kinds_of_selection(config->algSelection, false) & 1 << kind) == 0;
}

bool call_config_can_be_honored(const ncclCollConfig_t *config, enum kind kind, const char *function, site where) {
    if (!forces_selection(config) || (kinds_of_selection(config->algSelection, true) & 1 << kind) != 0) return true;
    acmock_refuse(where, "%s: the config's algSelection \"%s\" is unknown, or has no algorithm for this collective", function, config->algSelection);
    return false;
}

/* Writes the name of a term, after a comma unless it is the first. */
static void start_term(FILE *terms, const char *name) { fprintf(terms, "%s%s", ftell(terms) > 0 ? ", " : "", name); }

static void write_number(FILE *terms, const char *name, int value) {
    if (value == NCCL_CONFIG_UNDEF_INT) return;
    start_term(terms, name);
    fprintf(terms, " %d", value);
}

/* The profiler's tag and the extensions are left out, since NCCL's own work does not depend on them. */
static char *terms_of(const ncclCollConfig_t *config) {
    char *text;
    size_t size;
    FILE *terms = open_memstream(&text, &size);
    if (terms == NULL) abort();
    write_number(terms, "minCTAs", config->minCTAs);
    write_number(terms, "maxCTAs", config->maxCTAs);
    write_number(terms, "nvlsCTAs", config->nvlsCTAs);
    write_number(terms, "cgaClusterSize", config->cgaClusterSize);
    write_number(terms, "CTAPolicy", config->CTAPolicy);
    if (has_selection(config)) {
        start_term(terms, "algSelection");
        fprintf(terms, " \"%.200s\"", config->algSelection);
        write_number(terms, "forceAlgSelection", config->forceAlgSelection);
    }
    if (config->launchCompletionEvent != NULL) start_term(terms, "a launchCompletionEvent");
    if (fclose(terms) != 0) abort();
    return text;
}

struct call_options call_config_options(const ncclCollConfig_t *config, const struct call *call) {
    return (struct call_options){
        .comm = call->comm,
        .stream = call->stream,
        .where = call->site,
        .terms = terms_of(config),
        .cluster_size = config->cgaClusterSize,
        .launch_event = config->launchCompletionEvent,
    };
}
