#define _GNU_SOURCE
#include "bypass.h"

#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "originals.h"
#include "report.h"

/* A search tree of the paths that have been reported. The loader's lock, under which every visit is made, guards it. */
static void *reported;

static int compare_paths(const void *a, const void *b) { return strcmp(a, b); }

static bool is_new(const char *path) {
    if (tfind(path, &reported, compare_paths) != NULL) return false;
    char *kept = strdup(path);
    if (kept == NULL || tsearch(kept, &reported, compare_paths) == NULL) abort();
    return true;
}

static void report_original(const char *path, struct original original) {
    if (!is_new(path)) return;
    char feature[PATH_MAX + 64];
    snprintf(feature, sizeof feature, "the real %s", path);
    char advice[512] = "the program has loaded it, and calls to it are not checked. The mock has the runtimes of CUDA 12 and 13 only";
    if (original.stand_in != NULL)
        snprintf(advice, sizeof advice,
                 "the program has loaded it, and calls to it are not checked. If an RPATH leads to it, link with -Wl,--enable-new-dtags, "
                 "or add $(allcheck mock --print-prefix)/%s to LD_PRELOAD. "
                 "If a script sets LD_LIBRARY_PATH or LD_PRELOAD, keep the earlier value first",
                 original.stand_in);
    acmock_unsupported(NULL, feature, advice);
}

bool acmock_report_originals(void) {
    visit_loaded_originals(report_original);
    return __atomic_load_n(&reported, __ATOMIC_RELAXED) != NULL;
}

static pid_t first_process;

__attribute__((constructor)) static void report_at_load(void) {
    first_process = getpid();
    acmock_report_originals();
}

/* In the child of a fork, a thread that is gone may hold the loader's lock. */
__attribute__((destructor)) static void report_at_exit(void) {
    if (getpid() == first_process) acmock_report_originals();
}
