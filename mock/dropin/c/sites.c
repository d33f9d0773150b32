/* Who is calling. Compiled code is sent as addresses in files, which package source turns into lines if a message needs them. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unwind.h>

#include "mock.h"

/* Enough to get out of the C++ overloads in CUDA's header, which are functions of their own without optimization. */
#define MAX_FRAMES 3
#define MAX_FRAME_TEXT (PATH_MAX + 64)

struct caller {
    uintptr_t frames[MAX_FRAMES];
    site text;
    /* The calls of a Python program all come from one place in its interpreter. */
    bool is_interpreter;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Search trees, which grow only with the program's code. */
static void *callers, *texts;

static void hold(void) { pthread_mutex_lock(&lock); }
static void let_go(void) { pthread_mutex_unlock(&lock); }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(hold, let_go, let_go); }

static int compare_frames(const void *a, const void *b) { return memcmp(a, b, sizeof((struct caller *)0)->frames); }
static int compare_texts(const void *a, const void *b) { return strcmp(a, b); }

/* Returns the tree's lasting copy of the item. */
static const void *keep(void **tree, const void *item, size_t size, int (*compare)(const void *, const void *)) {
    hold();
    void **node = tfind(item, tree, compare), *copy;
    if (node == NULL && (copy = malloc(size)) != NULL) node = tsearch(memcpy(copy, item, size), tree, compare);
    if (node == NULL) abort();
    const void *kept = *node;
    let_go();
    return kept;
}

static site keep_text(const char *text) { return keep(&texts, text, strlen(text) + 1, compare_texts); }

struct module { uintptr_t address, bias; const char *name; };

static int holds_address(struct dl_phdr_info *info, size_t size, void *wanted) {
    struct module *module = wanted;
    for (int i = 0; size > 0 && i < info->dlpi_phnum; i++) {
        if (info->dlpi_phdr[i].p_type != PT_LOAD || module->address - info->dlpi_addr - info->dlpi_phdr[i].p_vaddr >= info->dlpi_phdr[i].p_memsz) continue;
        module->bias = info->dlpi_addr, module->name = info->dlpi_name;
        return 1;
    }
    return 0;
}

/* The name is "" for the executable, and NULL for code that is in no file. */
static struct module module_of(uintptr_t address) {
    struct module module = {.address = address};
    dl_iterate_phdr(holds_address, &module);
    return module;
}

static bool is_interpreter(struct module module) {
    void *python = dlsym(RTLD_DEFAULT, "PyGILState_Ensure");
    if (python == NULL || module.name == NULL) return false;
    return strstr(module.name, "libffi") || strstr(module.name, "_ctypes") || strstr(module.name, "_cffi_backend") ||
           module_of((uintptr_t)python).name == module.name;
}

/* The file's time tells the hub whether the path still leads to the same code. */
static char *put_frame(char *end, char mark, uintptr_t address) {
    struct module module = module_of(address);
    char path[PATH_MAX];
    struct stat file;
    if (module.name == NULL || realpath(module.name[0] ? module.name : "/proc/self/exe", path) == NULL || stat(path, &file) != 0) return end;
    return end + snprintf(end, MAX_FRAME_TEXT, "%c%zx %lld %s", mark, (size_t)(address - 1 - module.bias),
                          file.st_mtim.tv_sec * 1000000000LL + file.st_mtim.tv_nsec, path);
}

static const struct caller *learn(struct caller *caller) {
    char *text = malloc(MAX_FRAMES * MAX_FRAME_TEXT + 2), *end = text;
    if (text == NULL) abort();
    for (int i = 0; i < MAX_FRAMES && caller->frames[i] != 0; i++) end = put_frame(end, end == text ? SITE_START : SITE_NEXT, caller->frames[i]);
    if (end > text) *end++ = SITE_END;
    *end = 0;
    caller->text = keep_text(text);
    caller->is_interpreter = is_interpreter(module_of(caller->frames[0]));
    free(text);
    return keep(&callers, caller, sizeof *caller, compare_frames);
}

static site describe(struct caller *wanted) {
    hold();
    const struct caller **node = tfind(wanted, &callers, compare_frames), *caller = node ? *node : NULL;
    let_go();
    if (caller == NULL) caller = learn(wanted);
    char line[512];
    return caller->is_interpreter && acmock_python_site(line, sizeof line) ? keep_text(line) : caller->text;
}

site acmock_site(const void *return_address) { return describe(&(struct caller){.frames = {(uintptr_t)return_address}}); }

struct walk { struct caller caller; int found; };

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *state) {
    struct walk *walk = state;
    if (walk->found > 0 || _Unwind_GetIP(context) == walk->caller.frames[0]) walk->caller.frames[walk->found++] = _Unwind_GetIP(context);
    return walk->found < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

site acmock_deep_site(const void *return_address) {
    struct walk walk = {.caller.frames = {(uintptr_t)return_address}};
    _Unwind_Backtrace(take_frame, &walk);
    return describe(&walk.caller);
}
