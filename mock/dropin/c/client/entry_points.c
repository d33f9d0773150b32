#define _GNU_SOURCE
#include "entry_points.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "hardware.h"

/* Those of one base name come in the order of their releases. */
static const struct entry_point {
    const char *base;
    /* The first CUDA release that has this version. */
    int release;
    bool is_per_thread;
    const char *symbol;
} entry_points[] = {
#include "entry_point_list.h"
};

static void *driver;

/* Loads the libcuda that lies beside this library, which a program that only links the runtime has not yet done. */
static void load_driver(void) {
    Dl_info self;
    if (dladdr(&driver, &self) == 0) return;
    const char *last_slash = strrchr(self.dli_fname, '/');
    int folder_length = last_slash != NULL ? (int)(last_slash + 1 - self.dli_fname) : 0;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*slibcuda.so.1", folder_length, self.dli_fname);
    driver = dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static void *address_of(const char *symbol) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver);
    return driver != NULL ? dlsym(driver, symbol) : NULL;
}

bool acmock_is_valid_search(const char *base, void **function, int release, unsigned long long flags) {
    return base != NULL && function != NULL && release <= DRIVER_RELEASE && flags <= SEARCH_PER_THREAD_STREAM;
}

enum search_outcome acmock_entry_point(const char *base, void **function, int release, bool per_thread) {
    bool is_known = false;
    const char *legacy = NULL;
    const char *twin = NULL;
    for (size_t i = 0; i < sizeof entry_points / sizeof *entry_points; i++) {
        const struct entry_point *point = &entry_points[i];
        if (strcmp(point->base, base) != 0) continue;
        is_known = true;
        if (point->release > release) break;
        if (point->is_per_thread) twin = point->symbol;
        else legacy = point->symbol;
    }
    const char *symbol = per_thread && twin != NULL ? twin : legacy;
    *function = symbol != NULL ? address_of(symbol) : NULL;
    if (is_known && symbol == NULL) return SEARCH_RELEASE_TOO_OLD;
    return *function != NULL ? SEARCH_FOUND : SEARCH_NO_SYMBOL;
}

static bool starts_with(const char *text, const char *prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }

bool acmock_is_from_compiler(const void *return_address) {
    Dl_info caller;
    if (dladdr(return_address, &caller) == 0) return false;
    const char *last_slash = strrchr(caller.dli_fname, '/');
    const char *name = last_slash != NULL ? last_slash + 1 : caller.dli_fname;
    return starts_with(name, "libnvrtc") || starts_with(name, "libnvJitLink");
}
