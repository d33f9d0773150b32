#define _GNU_SOURCE
#include "sharing.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hub.h"
#include "memory.h"
#include "placement.h"
#include "pools.h"
#include "report.h"

/* cudaIpcMemLazyEnablePeerAccess, which is the only flag. Mock GPUs can always reach each other's memory. */
#define LAZY_PEER_ACCESS 1u

/* The values are unlikely in memory that is no ticket. */
enum ticket_kind { TICKET_FOR_IPC = 0x61636b01, TICKET_FOR_POOL, TICKET_FOR_POOL_POINTER, TICKET_FOR_PHYSICAL };

/* What the program carries to the other process: as the start of its bytes, or as the content of a nameless file. */
struct ticket {
    int64_t kind;
    /* The hub's number for what was exported. */
    int64_t exported;
    int64_t pid;
    /* Only a pool's ticket has this. */
    int64_t location;
};
_Static_assert(sizeof(struct ticket) <= EXPORT_BYTES, "a ticket fits a handle");

static enum status export_buffer(void *bytes, void *pointer, enum ticket_kind kind, site where) {
    if (bytes == NULL) return STATUS_INVALID;
    struct region region = regions_find(pointer);
    if (region.buffer == 0) {
        acmock_refuse(where, "an export of %p, which is not device memory", pointer);
        return STATUS_INVALID;
    }
    enum status status = ASK(export_buffer, where, .buffer = region.buffer, .from_pool = kind == TICKET_FOR_POOL_POINTER).status;
    if (status != STATUS_OK) return status;
    struct ticket ticket = {.kind = kind, .exported = region.buffer, .pid = getpid()};
    memset(bytes, 0, EXPORT_BYTES);
    memcpy(bytes, &ticket, sizeof ticket);
    return STATUS_OK;
}

enum status acmock_ipc_export(void *handle, void *pointer, site where) { return export_buffer(handle, pointer, TICKET_FOR_IPC, where); }

enum status acmock_pool_export_pointer(void *data, void *pointer, site where) {
    return export_buffer(data, pointer, TICKET_FOR_POOL_POINTER, where);
}

/* The pool is 0 for an IPC handle. A buffer that is open already keeps its address. */
static enum status import_buffer(void **pointer, int64_t exported, int64_t pool, site where) {
    struct reply reply = ASK(import_buffer, where, .exported = exported, .gpu = acmock_current_or_first(), .pool = pool);
    if (reply.status != STATUS_OK) return reply.status;
    *pointer = regions_start_of(reply.result.handle);
    if (*pointer != NULL) return STATUS_OK;

    struct memory_info memory = reply.result.memory;
    if (memory.location == LOCATION_HOST) {
        ASK(free, where, .buffer = reply.result.handle);
        acmock_unsupported(where, "an import of host memory from a pool", NULL);
        return STATUS_UNSUPPORTED;
    }
    bool is_visible = acmock_ordinal_of((int)memory.location) >= 0;
    struct region region = {
        .size = (size_t)memory.size,
        .location = is_visible ? (int)memory.location : acmock_current_or_first(),
        .kind = pool != 0 ? MEMORY_ALLOCATED : MEMORY_OPENED,
        .pool = pool,
    };
    enum status status = place_buffer(region, reply, 0, pointer, where);
    if (status == STATUS_OK && pool == 0) own_memory(*pointer);
    return status;
}

/* Held from the hub's answer until the region is in the table, for another thread that opens the same handle. */
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;

/* It is held during requests, and so cannot be taken before a fork. */
static void unlock_in_child(void) { opening = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER; }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, unlock_in_child); }

enum status acmock_ipc_open(void **pointer, const void *handle, unsigned flags, site where) {
    if (pointer == NULL || flags > LAZY_PEER_ACCESS) return STATUS_INVALID;
    struct ticket ticket;
    memcpy(&ticket, handle, sizeof ticket);
    if (ticket.kind != TICKET_FOR_IPC) {
        acmock_refuse(where, "an open of an IPC handle whose bytes are not from cudaIpcGetMemHandle");
        return STATUS_INVALID;
    }
    if (ticket.pid == getpid() && regions_start_of(ticket.exported) != NULL) {
        acmock_refuse(where, "an open of an IPC handle in the process that exported it, which must use its own pointer");
        return STATUS_BAD_CONTEXT;
    }
    pthread_mutex_lock(&opening);
    enum status status = import_buffer(pointer, ticket.exported, 0, where);
    pthread_mutex_unlock(&opening);
    return status;
}

enum status acmock_pool_import_pointer(void **pointer, void *pool, const void *data, site where) {
    if (pointer == NULL || pool == NULL || data == NULL) return STATUS_INVALID;
    struct ticket ticket;
    memcpy(&ticket, data, sizeof ticket);
    if (ticket.kind != TICKET_FOR_POOL_POINTER) {
        acmock_refuse(where, "an import of a pointer whose bytes are not from cudaMemPoolExportPointer");
        return STATUS_INVALID;
    }
    return import_buffer(pointer, ticket.exported, handle_of_pool(pool), where);
}

static enum status write_ticket(int *descriptor, struct ticket ticket, site where) {
    int file = memfd_create("allcheck-export", MFD_CLOEXEC);
    if (file >= 0 && write(file, &ticket, sizeof ticket) == sizeof ticket) {
        *descriptor = file;
        return STATUS_OK;
    }
    int refusal = errno;
    if (file >= 0) close(file);
    ASK(report_shortage, where, .code = refusal);
    return STATUS_NO_MEMORY;
}

/* Reports a descriptor that holds no ticket of that kind. */
static bool read_ticket(int descriptor, enum ticket_kind kind, struct ticket *ticket, site where) {
    if (pread(descriptor, ticket, sizeof *ticket, 0) == sizeof *ticket && ticket->kind == kind) return true;
    acmock_refuse(where, "an import from a descriptor that no export gave: another process needs it sent with SCM_RIGHTS, not as a number");
    return false;
}

enum status acmock_pool_export(int *descriptor, void *pool, int handle_type, unsigned long long flags, site where) {
    if (descriptor == NULL || handle_type != HANDLE_TYPE_DESCRIPTOR || flags != 0) return STATUS_INVALID;
    struct reply reply = ASK(export_pool, where, .pool = handle_of_pool(pool));
    if (reply.status != STATUS_OK) return reply.status;
    struct ticket ticket = {.kind = TICKET_FOR_POOL, .exported = handle_of_pool(pool), .location = reply.result.memory.location};
    return write_ticket(descriptor, ticket, where);
}

enum status acmock_pool_import(void **pool, int descriptor, int handle_type, unsigned long long flags, site where) {
    struct ticket ticket;
    if (pool == NULL || handle_type != HANDLE_TYPE_DESCRIPTOR || flags != 0) return STATUS_INVALID;
    if (!read_ticket(descriptor, TICKET_FOR_POOL, &ticket, where)) return STATUS_INVALID;
    struct reply reply = ASK(import_pool, where, .exported = ticket.exported, .location = ticket.location);
    *pool = pool_of_handle(reply.result.handle);
    return reply.status;
}

enum status acmock_physical_export(int *descriptor, int64_t physical, int handle_type, unsigned long long flags, site where) {
    if (descriptor == NULL || handle_type != HANDLE_TYPE_DESCRIPTOR || flags != 0) return STATUS_INVALID;
    struct reply reply = ASK(export_physical, where, .physical = physical);
    if (reply.status != STATUS_OK) return reply.status;
    return write_ticket(descriptor, (struct ticket){.kind = TICKET_FOR_PHYSICAL, .exported = reply.result.handle}, where);
}

enum status acmock_physical_import(int64_t *physical, int descriptor, int handle_type, site where) {
    struct ticket ticket;
    if (handle_type != HANDLE_TYPE_DESCRIPTOR) return STATUS_UNSUPPORTED;
    if (!read_ticket(descriptor, TICKET_FOR_PHYSICAL, &ticket, where)) return STATUS_INVALID;
    struct reply reply = ASK(import_physical, where, .exported = ticket.exported);
    *physical = reply.result.handle;
    return reply.status;
}
