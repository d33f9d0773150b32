#define _GNU_SOURCE
#include "pageable.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "memory.h"

#define PAGES_AT_ONCE 256

/* The call is SYS_process_vm_writev to take the bytes into the scratch, or SYS_process_vm_readv to put them back. */
static long move(long call, const struct iovec *bytes, size_t count, char *scratch) {
    struct iovec other = {.iov_base = scratch, .iov_len = count};
    return syscall(call, syscall(SYS_gettid), bytes, count, &other, 1L, 0L);
}

/* Tries one byte of each page. */
static bool is_usable(const void *start, size_t size, bool is_written) {
    if (acmock_location(start) != LOCATION_PAGEABLE) return true;
    size_t page = (size_t)getpagesize();
    for (size_t offset = 0; offset < size;) {
        struct iovec bytes[PAGES_AT_ONCE];
        char scratch[PAGES_AT_ONCE];
        size_t count = 0;
        while (count < PAGES_AT_ONCE && offset < size) {
            uintptr_t address = (uintptr_t)start + offset;
            bytes[count++] = (struct iovec){.iov_base = (void *)address, .iov_len = 1};
            offset += page - address % page;
        }
        long moved = move(SYS_process_vm_writev, bytes, count, scratch);
        if (is_written && moved == (long)count) moved = move(SYS_process_vm_readv, bytes, count, scratch);
        if (moved < 0) return errno != EFAULT;
        if (moved < (long)count) return false;
    }
    return true;
}

enum copy_fault find_copy_fault(void *to, const void *from, size_t size) {
    if (!is_usable(from, size, false)) return FAULT_IN_SOURCE;
    return is_usable(to, size, true) ? FAULT_NONE : FAULT_IN_TARGET;
}
