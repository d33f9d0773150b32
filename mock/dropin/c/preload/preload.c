/* liballcheck-preload.so: puts the mock's libraries in the place of originals (see client/originals.h) that LD_LIBRARY_PATH cannot keep out.
 *
 * It is in LD_PRELOAD, and so in every process of the program. It therefore needs only the C library, starts no thread, and loads
 * nothing until an original is in question. LD_AUDIT would be simpler, but that fixes the size of thread-local storage too soon
 * for ThreadSanitizer and jemalloc, and before glibc 2.35 it slows every call between libraries. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "../client/originals.h"
#include "cuda_python.h"
#include "load.h"
#include "needs.h"

/* Returns the path of the stand-in, if this is the path of an original that has one, and otherwise NULL. */
static const char *replacement_for(const char *path) {
    struct elf_file file;
    if (strchr(path, '/') == NULL || !elf_open(&file, path)) return NULL;
    const char *stand_in = identify_original(&file, path).stand_in;
    elf_close(&file);
    return stand_in != NULL ? path_of(stand_in) : NULL;
}

/* Returns what to open, which is usually what is wanted. Its locals would keep dlopen from ending in a jump, so it is not inlined. */
__attribute__((noinline)) static const char *prepare_to_open(const char *wanted, int flags, const void *caller) {
    if (wanted == NULL) return NULL;
    const char *replacement = replacement_for(wanted);
    if (replacement != NULL) return replacement;
    if (flags & RTLD_NOLOAD) return wanted;
    replace_needs(wanted, caller);
    replace_runtime_of_cuda_python(wanted);
    return wanted;
}

/* NVIDIA's Python packages ask whether NCCL is loaded. If it is not, they open their own copy, and show its path as that of the
 * library in use. So for Python that question loads it. */
static int flags_for(const char *wanted, int flags) {
    bool asks_for_nccl = (flags & RTLD_NOLOAD) && wanted != NULL && strcmp(wanted, "libnccl.so.2") == 0;
    bool is_python = asks_for_nccl && dlsym(RTLD_DEFAULT, "Py_IsInitialized") != NULL;
    return is_python ? flags & ~RTLD_NOLOAD : flags;
}

/* The last call must compile to a jump: the loader tells by its return address whose RUNPATH and $ORIGIN to use. */
void *dlopen(const char *wanted, int flags) {
    flags = flags_for(wanted, flags);
    const char *chosen = prepare_to_open(wanted, flags, __builtin_return_address(0));
    return next_dlopen()(chosen, flags);
}

/* AddressSanitizer's shared library would otherwise refuse to come after this one. */
const char *__asan_default_options(void) { return "verify_asan_link_order=0"; }

static bool has_original;

static void note_original(const char *path UNUSED, struct original original UNUSED) { has_original = true; }

/* The client reports them, and a process that uses only originals would not load it. */
static void have_originals_reported(void) {
    visit_loaded_originals(note_original);
    if (has_original) load_as(CLIENT_LIBRARY, CLIENT_LIBRARY);
}

static pid_t first_process;

__attribute__((constructor)) static void check_at_start(void) {
    first_process = getpid();
    have_originals_reported();
}

/* In the child of a fork, a thread that is gone may hold the loader's lock. */
__attribute__((destructor)) static void check_at_exit(void) {
    if (getpid() == first_process) have_originals_reported();
}
