#define _GNU_SOURCE
#include "site.h"

#include <limits.h>
#include <pthread.h>
#include <search.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unwind.h>

#include "../protocol.h"
#include "callers.h"
#include "python.h"

/* Enough to get out of the C++ overloads in CUDA's header, which are functions of their own without optimization. */
#define OVERLOAD_DEPTH 3
/* Enough to get out of a Rust crate that binds the libraries, and out of the standard library's code that drops its objects. */
#define MAX_DEPTH 12
/* The room for one stack frame: its mark, address, time and path. */
#define MAX_PLACE_TEXT (PATH_MAX + 64)
#define MAX_PYTHON_SITE 512

/* What is known of one place from which calls come. */
struct caller {
    /* Innermost first, and 0 past the last. */
    uintptr_t return_addresses[MAX_DEPTH];
    site text;
    /* That of the innermost frame. */
    enum language language;
};

/* The mutex guards two search trees, which grow only with the program's code. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *callers;
static void *texts;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock, unlock, unlock); }

static int compare_callers(const void *a, const void *b) {
    const struct caller *first = a;
    const struct caller *second = b;
    return memcmp(first->return_addresses, second->return_addresses, sizeof first->return_addresses);
}

static int compare_texts(const void *a, const void *b) { return strcmp(a, b); }

/* Returns the tree's lasting copy of the item, which it adds if need be. */
static const void *intern(void **tree, const void *item, size_t size, int (*compare)(const void *, const void *)) {
    lock();
    void **node = tfind(item, tree, compare);
    if (node == NULL) {
        void *copy = malloc(size);
        if (copy == NULL) abort();
        memcpy(copy, item, size);
        node = tsearch(copy, tree, compare);
        if (node == NULL) abort();
    }
    const void *kept = *node;
    unlock();
    return kept;
}

static site intern_text(const char *text) { return intern(&texts, text, strlen(text) + 1, compare_texts); }

/* Writes the mark and a stack frame, and returns their length. It writes nothing for code whose file it cannot find.
 * The file's time tells the hub whether the path still leads to the same code. */
static size_t write_place(char *text, char mark, uintptr_t return_address) {
    struct module module = module_of(return_address);
    if (module.name == NULL) return 0;
    char path[PATH_MAX];
    if (realpath(file_of(module), path) == NULL) return 0;
    struct stat file;
    if (stat(path, &file) != 0) return 0;
    size_t within_call = return_address - 1 - module.bias;
    long long modified = file.st_mtim.tv_sec * 1000000000LL + file.st_mtim.tv_nsec;
    return (size_t)snprintf(text, MAX_PLACE_TEXT, "%c%zx %lld %s", mark, within_call, modified, path);
}

static site write_places(const uintptr_t return_addresses[MAX_DEPTH]) {
    char *text = calloc(MAX_DEPTH * MAX_PLACE_TEXT + 2, 1);
    if (text == NULL) abort();
    size_t length = 0;
    for (int i = 0; i < MAX_DEPTH && return_addresses[i] != 0; i++)
        length += write_place(text + length, length == 0 ? SITE_START : SITE_NEXT, return_addresses[i]);
    if (length > 0) text[length] = SITE_END;
    site kept = intern_text(text);
    free(text);
    return kept;
}

/* Returns the lasting record of a caller of which only the return addresses are set. */
static const struct caller *look_up(struct caller wanted) {
    lock();
    const struct caller **node = tfind(&wanted, &callers, compare_callers);
    const struct caller *known = node != NULL ? *node : NULL;
    unlock();
    if (known != NULL) return known;
    wanted.text = write_places(wanted.return_addresses);
    wanted.language = language_of(module_of(wanted.return_addresses[0]));
    return intern(&callers, &wanted, sizeof wanted, compare_callers);
}

struct stack_walk {
    struct caller caller;
    int depth;
    int wanted_depth;
};

/* A callback of _Unwind_Backtrace, which skips the mock's own frames: those before the first return address. */
static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *state) {
    struct stack_walk *walk = state;
    uintptr_t address = _Unwind_GetIP(context);
    if (walk->depth > 0 || address == walk->caller.return_addresses[0]) walk->caller.return_addresses[walk->depth++] = address;
    return walk->depth < walk->wanted_depth ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static site describe(const void *return_address, int depth) {
    struct stack_walk walk = {.caller.return_addresses = {(uintptr_t)return_address}};
    const struct caller *innermost = look_up(walk.caller);
    char line[MAX_PYTHON_SITE];
    if (innermost->language == LANGUAGE_PYTHON && python_site(line, sizeof line)) return intern_text(line);
    walk.wanted_depth = innermost->language == LANGUAGE_RUST ? MAX_DEPTH : depth;
    if (walk.wanted_depth == 1) return innermost->text;
    _Unwind_Backtrace(take_frame, &walk);
    return look_up(walk.caller)->text;
}

site acmock_site(const void *return_address) { return describe(return_address, 1); }
site acmock_deep_site(const void *return_address) { return describe(return_address, OVERLOAD_DEPTH); }
