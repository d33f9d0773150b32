/* Which test of a suite is running. Nothing here asks the hub. */
#ifndef ALLCHECK_TESTS_H
#define ALLCHECK_TESTS_H

#include <stdbool.h>
#include <stdint.h>

#include "../attributes.h"
#include "../protocol.h"

struct test {
    /* It is "" outside any test. */
    char name[MAX_TEST_NAME];
    /* A hash of the name, and 0 outside any test. */
    uint64_t id;
    /* Set if the process's other threads may be running other tests. */
    bool is_parallel;
};

/* Finds the calling thread's test. It asks GoogleTest, then Rust's test harness, then TEST_VARIABLE, then pytest's variable, and then ctest. */
void acmock_running_test(struct test *test);

/* The id of that test. State that must not pass from one test to the next is kept with it, and is void once it differs. */
uint64_t acmock_test_id(void);

/* Whether the process runs under one of those frameworks, even if no test has begun. */
HIDDEN bool is_under_test_framework(void);

/* Whether a test has started this process in order to see it die. */
HIDDEN bool is_death_test(void);

#endif
