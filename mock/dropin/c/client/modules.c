#include "modules.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "report.h"

/* A kernel's address is that of its entry. That is never freed, so that a late use is known for one. */
struct named_kernel {
    struct named_kernel *next;
    char name[];
};

struct module {
    struct module *next;
    struct named_kernel *kernels;
    bool is_own;
};

/* The mutex guards the list of modules, and their lists of kernels. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct module *modules;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock, unlock, unlock); }

enum status acmock_module_load(void **module, const void *code, const char *feature, site where) {
    enum authorship authorship = authorship_of(code);
    if (authorship == CODE_OF_OTHER_RELEASE) return STATUS_UNSUPPORTED;
    enum status status = authorship == CODE_OF_ALLCHECK ? STATUS_OK : acmock_need_kernels(feature, where);
    if (status != STATUS_OK) return status;
    if (module == NULL || code == NULL) return STATUS_INVALID;
    struct module *added = calloc(1, sizeof *added);
    if (added == NULL) return STATUS_NO_MEMORY;
    added->is_own = authorship == CODE_OF_ALLCHECK;
    lock();
    added->next = modules;
    modules = added;
    unlock();
    *module = added;
    return STATUS_OK;
}

enum status acmock_module_load_file(void **module, const char *path, const char *feature, site where) {
    enum status status = acmock_need_kernels(feature, where);
    if (status != STATUS_OK) return status;
    if (path != NULL && access(path, R_OK) != 0) return STATUS_NO_FILE;
    return acmock_module_load(module, path, feature, where);
}

/* Needs the mutex. Returns the link that points at the module, or else the list's last. */
static struct module **link_to(const void *module) {
    struct module **link = &modules;
    while (*link != NULL && *link != module) link = &(*link)->next;
    return link;
}

static enum status refuse_module(site where) {
    acmock_refuse(where, "the module was never loaded, or has been unloaded");
    return STATUS_BAD_HANDLE;
}

enum status acmock_module_unload(void *module, site where) {
    lock();
    struct module **link = link_to(module);
    struct module *unloaded = *link;
    if (unloaded != NULL) *link = unloaded->next;
    unlock();
    if (unloaded == NULL) return refuse_module(where);
    for (const struct named_kernel *kernel = unloaded->kernels; kernel != NULL; kernel = kernel->next) kernel_note_unloaded(kernel);
    free(unloaded);
    return STATUS_OK;
}

/* Needs the mutex. Returns the module's kernel of that name, which it adds if need be. */
static struct named_kernel *kernel_named(struct module *module, const char *name) {
    for (struct named_kernel *kernel = module->kernels; kernel != NULL; kernel = kernel->next)
        if (strcmp(kernel->name, name) == 0) return kernel;
    struct named_kernel *added = malloc(sizeof *added + strlen(name) + 1);
    if (added == NULL) abort();
    strcpy(added->name, name);
    added->next = module->kernels;
    module->kernels = added;
    return added;
}

enum status acmock_module_kernel(void **kernel, void *module, const char *name, site where) {
    if (kernel == NULL || name == NULL) return STATUS_INVALID;
    lock();
    struct named_kernel *found = *link_to(module) != NULL ? kernel_named(module, name) : NULL;
    bool is_own = found != NULL && ((struct module *)module)->is_own;
    unlock();
    if (found == NULL) return refuse_module(where);
    if (is_own && own_kernel_named(name) == NOT_OWN_KERNEL) return STATUS_INVALID;
    if (is_own) kernel_note_own(found, own_kernel_named(name));
    acmock_kernel_set_name(found, found->name);
    acmock_kernel_note_handle(found);
    *kernel = found;
    return STATUS_OK;
}

enum status acmock_module_of(void **module, const void *kernel, site where) {
    if (module == NULL) return STATUS_INVALID;
    *module = NULL;
    lock();
    for (struct module *loaded = modules; loaded != NULL; loaded = loaded->next)
        for (const struct named_kernel *named = loaded->kernels; named != NULL; named = named->next)
            if (named == kernel) *module = loaded;
    unlock();
    return *module != NULL ? STATUS_OK : refuse_module(where);
}
