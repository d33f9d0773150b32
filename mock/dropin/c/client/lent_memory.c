#include "lent_memory.h"

#include "host_memory.h"
#include "hub.h"
#include "regions.h"

static lender *current_lender;

void acmock_set_lender(lender *lend) { __atomic_store_n(&current_lender, lend, __ATOMIC_RELEASE); }

void borrow_memory(const void *pointer) {
    lender *lend = __atomic_load_n(&current_lender, __ATOMIC_ACQUIRE);
    char *start;
    size_t size;
    if (lend == NULL || pointer == NULL) return;
    struct region known = regions_find(pointer);
    if (known.buffer != 0 && known.kind != MEMORY_REGISTERED) return;
    if (!lend(pointer, &start, &size) || known.buffer != 0) return;
    register_lent(start, size);
}

void acmock_take_back(char *start) {
    struct region region = regions_find(start);
    if (region.buffer == 0) return;
    ASK(free, NULL, .buffer = region.buffer, .kind = MEMORY_REGISTERED);
    regions_retire(start);
}
