/* Buffers, and the calls that allocate and register them. */
#include "replay.h"

enum { POOL_BYTES = 2 << 20 };

static void *pools[SLOTS], *registrations[SLOTS];
static ncclWindow_t windows[SLOTS];

/* "pool" is memory from ncclMemAlloc, at "offset" times "times" bytes. Only that can be a window. */
void *buffer(const char *key, int index) {
    static char host_memory[BUFFER_BYTES];
    char *own = device_memory + (2 * line_number + index) * BUFFER_BYTES;
    if (has(key, "null")) return NULL;
    if (has(key, "root-only") && own_rank() != number("root", 0)) return NULL;
    if (has(key, "shared")) return device_memory;
    if (has(key, "host")) return host_memory;
    if (has(key, "overlapping")) return device_memory + 2 * line_number * BUFFER_BYTES + 1;
    if (has(key, "short")) return device_memory + 2 * MAX_LINES * BUFFER_BYTES - 1;
    if (has(key, "pool")) return (char *)pools[number("pool", 0)] + index * BUFFER_BYTES + number("offset", 0) * number("times", 1);
    return own;
}

ncclWindow_t window(void) { return unless_null("window", windows[number("slot", 0)]); }

/* The answer is whether there is a handle. */
static ncclResult_t register_buffer(void) {
    void **handle = &registrations[number("slot", 0)];
    *handle = NULL;
    ncclResult_t result = CALL(ncclCommRegister)(comm(), buffer("buffer", 0), (size_t)number("size", POOL_BYTES), unless_null("into", handle));
    answer = *handle != NULL;
    return result;
}

/* There is no answer, since the window may come later. ncclWinGetUserPtr shows whether it did. */
static ncclResult_t register_window(void) {
    ncclWindow_t *output = &windows[number("slot", 0)];
    *output = NULL;
    int flags = number("flags", NCCL_WIN_COLL_SYMMETRIC);
    return CALL(ncclCommWindowRegister)(comm(), buffer("buffer", 0), (size_t)number("size", POOL_BYTES), unless_null("into", output), flags);
}

/* The answer is the window's offset in the pool. */
static ncclResult_t find_window(void) {
    void *start = NULL;
    ncclResult_t result = CALL(ncclWinGetUserPtr)(comm(), window(), unless_null("answer", &start));
    if (start != NULL) answer = (int)((char *)start - (char *)pools[number("pool", 0)]);
    return result;
}

int call_about_memory(void) {
    void **pool = &pools[number("pool", 0)];
    if (is("ncclMemAlloc")) return CALL(ncclMemAlloc)(unless_null("into", pool), (size_t)number("size", POOL_BYTES));
    if (is("ncclMemFree")) return CALL(ncclMemFree)(unless_null("buffer", *pool));
    if (is("ncclCommRegister")) return register_buffer();
    if (is("ncclCommDeregister")) return CALL(ncclCommDeregister)(comm(), unless_null("handle", registrations[number("slot", 0)]));
    if (is("ncclCommWindowRegister")) return register_window();
    if (is("ncclCommWindowDeregister")) return CALL(ncclCommWindowDeregister)(comm(), window());
    if (is("ncclWinGetUserPtr")) return find_window();
    return ABSENT;
}
