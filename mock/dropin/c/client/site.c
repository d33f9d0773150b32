#define _GNU_SOURCE
#include "site.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <search.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unwind.h>

#include "../attributes.h"
#include "../protocol.h"
#include "elf_file.h"
#include "python.h"

/* Enough to get out of the C++ overloads in CUDA's header, which are functions of their own without optimization. */
#define MAX_DEPTH 3
/* The room for one stack frame: its mark, address, time and path. */
#define MAX_PLACE_TEXT (PATH_MAX + 64)
#define MAX_PYTHON_SITE 512

/* What is known of one place from which calls come. */
struct caller {
    /* Innermost first, and 0 past the last. */
    uintptr_t return_addresses[MAX_DEPTH];
    site text;
    /* The calls of a Python program all come from one place in its interpreter. */
    bool is_interpreter;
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

/* The loaded file that holds an address. */
struct module {
    uintptr_t address;
    /* What loading has added to the addresses within the file. */
    uintptr_t bias;
    /* "" for the executable, and NULL for code that is in no file. */
    const char *name;
};

/* A callback of dl_iterate_phdr, which fills in the module and stops at the file that holds its address. */
static int match_module(struct dl_phdr_info *file, size_t size UNUSED, void *wanted) {
    struct module *module = wanted;
    for (int i = 0; i < file->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &file->dlpi_phdr[i];
        uintptr_t start = file->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && module->address >= start && module->address - start < segment->p_memsz) {
            module->bias = file->dlpi_addr;
            module->name = file->dlpi_name;
            return 1;
        }
    }
    return 0;
}

static struct module module_of(uintptr_t address) {
    struct module module = {.address = address};
    dl_iterate_phdr(match_module, &module);
    return module;
}

/* Whether Cython made the module. Each such module imports "cython_runtime" by that name. */
static bool is_cython(const char *path) {
    static const char mark[] = "cython_runtime";
    struct elf_file file;
    if (!elf_open(&file, path)) return false;
    bool has_mark = memmem(file.bytes, file.size, mark, sizeof mark) != NULL;
    elf_close(&file);
    return has_mark;
}

/* Whether the module is Python itself, or one of those through which it calls C.
 * Other extensions keep their own lines: they may hold a lock of their own, under which it is not safe to wait for the interpreter's. */
static bool is_interpreter(struct module module) {
    void *python_function = dlsym(RTLD_DEFAULT, "PyGILState_Ensure");
    if (python_function == NULL || module.name == NULL) return false;
    if (module_of((uintptr_t)python_function).name == module.name) return true;
    if (strstr(module.name, "libffi") || strstr(module.name, "_ctypes") || strstr(module.name, "_cffi_backend")) return true;
    bool is_extension = strstr(basename(module.name), ".cpython-") || strstr(basename(module.name), ".abi3.");
    return is_extension && is_cython(module.name);
}

/* Writes the mark and a stack frame, and returns their length. It writes nothing for code whose file it cannot find.
 * The file's time tells the hub whether the path still leads to the same code. */
static size_t write_place(char *text, char mark, uintptr_t return_address) {
    struct module module = module_of(return_address);
    if (module.name == NULL) return 0;
    char path[PATH_MAX];
    if (realpath(module.name[0] != 0 ? module.name : "/proc/self/exe", path) == NULL) return 0;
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
    wanted.is_interpreter = is_interpreter(module_of(wanted.return_addresses[0]));
    return intern(&callers, &wanted, sizeof wanted, compare_callers);
}

static site describe(struct caller wanted) {
    const struct caller *caller = look_up(wanted);
    char line[MAX_PYTHON_SITE];
    if (caller->is_interpreter && python_site(line, sizeof line)) return intern_text(line);
    return caller->text;
}

site acmock_site(const void *return_address) { return describe((struct caller){.return_addresses = {(uintptr_t)return_address}}); }

struct stack_walk {
    struct caller caller;
    int depth;
};

/* A callback of _Unwind_Backtrace, which skips the mock's own frames: those before the first return address. */
static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *state) {
    struct stack_walk *walk = state;
    uintptr_t address = _Unwind_GetIP(context);
    if (walk->depth > 0 || address == walk->caller.return_addresses[0]) walk->caller.return_addresses[walk->depth++] = address;
    return walk->depth < MAX_DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

site acmock_deep_site(const void *return_address) {
    struct stack_walk walk = {.caller.return_addresses = {(uintptr_t)return_address}};
    _Unwind_Backtrace(take_frame, &walk);
    return describe(walk.caller);
}
