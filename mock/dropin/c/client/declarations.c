/* What a test may tell the mock. include/allcheck.h and the Python module look these functions up by name, and describe them. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hub.h"

void acmock_begin_test(const char *name) { setenv(TEST_VARIABLE, name != NULL ? name : "", 1); }

/* Returns 0 if there is no hub. */
int64_t acmock_expect_misuse(const char *text, const char *file, int line) {
    char where[256];
    snprintf(where, sizeof where, "%s:%d", basename(file), line);
    return ASK(expect_misuse, where, .text = text).result.handle;
}

/* Returns whether the misuse happened. If not, the last error says so. */
int acmock_end_expectation(int64_t expectation) { return ASK(end_expectation, NULL, .expectation = expectation).status == STATUS_OK; }
