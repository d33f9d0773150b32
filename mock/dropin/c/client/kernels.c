#define _GNU_SOURCE
#include "kernels.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "../include/allcheck/driver_attributes.h"
#include "gpus.h"
#include "hardware.h"
#include "hub.h"
#include "report.h"

/* So few registers never limit how many blocks run at once. */
#define REGISTERS 32
#define NO_CARVEOUT (-1)

struct kernel {
    const void *address;
    const char *name;
    enum own_kernel own;
    int attributes[KERNEL_ATTRIBUTES];
    bool has_handle, is_unloaded;
};

/* The mutex guards a search tree of the kernels that the program has named. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *kernels;
static bool are_skipped;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock, unlock, unlock); }

enum status acmock_need_kernels(const char *feature, site where) {
    if (__atomic_load_n(&are_skipped, __ATOMIC_RELAXED)) return STATUS_OK;
    enum status status = ASK(need_kernels, where, .gpu = acmock_current(), .feature = feature).status;
    if (status == STATUS_OK) __atomic_store_n(&are_skipped, true, __ATOMIC_RELAXED);
    return status;
}

int limit_of(int attribute) {
    int value = 0;
    acmock_attribute(0, attribute, &value);
    return value;
}

static int compare(const void *a, const void *b) {
    uintptr_t first = (uintptr_t)((const struct kernel *)a)->address;
    uintptr_t second = (uintptr_t)((const struct kernel *)b)->address;
    return (first > second) - (first < second);
}

/* Needs the mutex. Returns the kernel's entry, which it adds if need be. */
static struct kernel *entry_of(const void *address) {
    struct kernel **found = tfind(&(struct kernel){.address = address}, &kernels, compare);
    if (found != NULL) return *found;
    struct kernel *added = malloc(sizeof *added);
    if (added == NULL) abort();
    int architecture = 10 * COMPUTE_CAPABILITY_MAJOR + COMPUTE_CAPABILITY_MINOR;
    *added = (struct kernel){.address = address, .name = ""};
    added->attributes[KERNEL_MAX_THREADS] = limit_of(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    added->attributes[KERNEL_REGISTERS] = REGISTERS;
    added->attributes[KERNEL_PTX_VERSION] = architecture;
    added->attributes[KERNEL_BINARY_VERSION] = architecture;
    added->attributes[KERNEL_MAX_DYNAMIC_SHARED] = limit_of(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
    added->attributes[KERNEL_CARVEOUT] = NO_CARVEOUT;
    if (tsearch(added, &kernels, compare) == NULL) abort();
    return added;
}

void kernel_note_unloaded(const void *kernel) {
    lock();
    entry_of(kernel)->is_unloaded = true;
    unlock();
}

void acmock_kernel_note_handle(const void *kernel) {
    lock();
    entry_of(kernel)->has_handle = true;
    unlock();
}

bool kernel_has_handle(const void *kernel) {
    lock();
    bool has_handle = entry_of(kernel)->has_handle;
    unlock();
    return has_handle;
}

void kernel_note_own(const void *kernel, enum own_kernel which) {
    lock();
    entry_of(kernel)->own = which;
    unlock();
}

enum own_kernel kernel_as_own(const void *kernel) {
    if (kernel == NULL) return NOT_OWN_KERNEL;
    lock();
    enum own_kernel which = entry_of(kernel)->own;
    unlock();
    return which;
}

void acmock_kernel_set_name(const void *kernel, const char *name) {
    lock();
    entry_of(kernel)->name = name;
    unlock();
}

/* Gives a copy of the kernel's entry. */
static enum status look_up(const void *kernel, struct kernel *copy, const char *feature, site where) {
    enum status status = kernel_as_own(kernel) != NOT_OWN_KERNEL ? STATUS_OK : acmock_need_kernels(feature, where);
    if (status != STATUS_OK) return status;
    if (kernel == NULL) {
        acmock_refuse(where, "%s: the kernel is NULL", feature);
        return STATUS_BAD_KERNEL;
    }
    lock();
    *copy = *entry_of(kernel);
    unlock();
    if (copy->is_unloaded) {
        acmock_refuse(where, "%s: the module of the kernel %s has been unloaded", feature, copy->name);
        return STATUS_BAD_HANDLE;
    }
    return STATUS_OK;
}

enum status acmock_kernel_name(const void *kernel, const char **name, const char *feature, site where) {
    struct kernel entry;
    enum status status = look_up(kernel, &entry, feature, where);
    if (status == STATUS_OK) *name = entry.name;
    return status;
}

enum status acmock_kernel_attribute(const void *kernel, int attribute, int *value, const char *feature, site where) {
    if (attribute < 0 || attribute >= KERNEL_ATTRIBUTES) return STATUS_INVALID;
    struct kernel entry;
    enum status status = look_up(kernel, &entry, feature, where);
    if (status == STATUS_OK) *value = entry.attributes[attribute];
    return status;
}

enum status acmock_kernel_set_attribute(const void *kernel, int attribute, int value, const char *feature, site where) {
    struct kernel entry;
    enum status status = look_up(kernel, &entry, feature, where);
    if (status != STATUS_OK) return status;
    if (attribute < KERNEL_MAX_DYNAMIC_SHARED || attribute >= KERNEL_ATTRIBUTES) return STATUS_INVALID;
    if (attribute == KERNEL_MAX_DYNAMIC_SHARED && (value < 0 || value > limit_of(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)))
        return STATUS_INVALID;
    lock();
    entry_of(kernel)->attributes[attribute] = value;
    unlock();
    return STATUS_OK;
}
