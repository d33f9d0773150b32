#include "lent_memory.h"

#include "hub.h"
#include "regions.h"
#include "registered.h"

static lender *current_lender;

void acmock_set_lender(lender *lend) { __atomic_store_n(&current_lender, lend, __ATOMIC_RELEASE); }

/* Another thread may have lent the same allocation meanwhile. */
static void register_unless_known(char *start, size_t size) {
    if (regions_find(start).buffer != 0) return;
    struct reply reply = ASK(register_host, NULL, .address = (intptr_t)start, .size = (int64_t)size, .is_lent = true);
    if (reply.status != STATUS_OK) return;
    add_registered((struct region){.start = start, .size = size, .buffer = reply.result.handle, .owner = NO_OWNER}, NULL);
}

void borrow_memory(const void *pointer) {
    lender *lend = __atomic_load_n(&current_lender, __ATOMIC_ACQUIRE);
    char *start;
    size_t size;
    if (lend == NULL || pointer == NULL) return;
    struct region known = regions_find(pointer);
    if (known.buffer != 0 && known.kind != MEMORY_REGISTERED) return;
    if (!lend(pointer, &start, &size) || known.buffer != 0) return;
    lock_registering();
    register_unless_known(start, size);
    unlock_registering();
}

void acmock_take_back(char *start) {
    struct region region = regions_find(start);
    if (region.buffer == 0) return;
    ASK(free, NULL, .buffer = region.buffer, .kind = MEMORY_REGISTERED);
    regions_retire(start);
}
