#define _GNU_SOURCE
#include "tests.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ctest.h"
#include "environment.h"
#include "googletest.h"
#include "symbols.h"

/* The kernel keeps so many bytes of a thread's name. */
#define THREAD_NAME 15

static bool has_googletest;
static bool has_rust_harness;
/* It is "" unless ctest has started the test, and no other framework names it. */
static char ctest_name[MAX_TEST_NAME];

static bool find_rust_harness(const char *symbol, uintptr_t address UNUSED, void *state UNUSED) {
    has_rust_harness = strstr(symbol, "4test16test_main_static") != NULL;
    return has_rust_harness;
}

static bool has_own_pytest(void) {
    const char *outer = read_variable(OUTER_TEST_VARIABLE);
    return read_variable("PYTEST_VERSION") != NULL && (outer == NULL || outer[0] == 0);
}

static void find_frameworks(void) {
    has_googletest = googletest_find();
    if (!has_googletest) visit_functions(NULL, find_rust_harness, NULL);
    if (!has_googletest && !has_rust_harness && !has_own_pytest()) ctest_command(ctest_name, sizeof ctest_name);
}

static void know_frameworks(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_frameworks);
}

static void set_name(struct test *test, const char *text, size_t length) {
    size_t kept = length < sizeof test->name ? length : sizeof test->name - 1;
    memcpy(test->name, text, kept);
    test->name[kept] = 0;
}

/* Rust's harness gives each test a thread with its name, which the threads that it starts inherit. */
static bool name_by_thread(struct test *test) {
    static __thread char name[THREAD_NAME + sizeof "..."];
    static __thread bool is_known;
    if (!is_known && syscall(SYS_gettid) != getpid()) {
        prctl(PR_GET_NAME, name);
        if (strlen(name) == THREAD_NAME) strcat(name, "...");
    }
    is_known = true;
    set_name(test, name, strlen(name));
    return name[0] != 0;
}

static bool name_by_variable(struct test *test) {
    const char *name = read_variable(TEST_VARIABLE);
    if (name != NULL) set_name(test, name, strlen(name));
    return test->name[0] != 0;
}

/* The variable is as in "test_step.py::test_step (setup)". A test that has itself started "allcheck mock" is none of the program's. */
static bool name_by_pytest(struct test *test) {
    const char *text = read_variable(PYTEST_VARIABLE);
    if (text == NULL) return false;
    const char *outer = read_variable(OUTER_TEST_VARIABLE);
    if (outer != NULL && strcmp(text, outer) == 0) return false;
    const char *phase = strrchr(text, ' ');
    set_name(test, text, phase != NULL ? (size_t)(phase - text) : strlen(text));
    return test->name[0] != 0;
}

static bool name_by_ctest(struct test *test) {
    set_name(test, ctest_name, strlen(ctest_name));
    return test->name[0] != 0;
}

static bool find_name(struct test *test) {
    if (has_googletest && googletest_name(test->name, sizeof test->name)) return true;
    if (has_rust_harness && name_by_thread(test)) return true;
    return name_by_variable(test) || name_by_pytest(test) || name_by_ctest(test);
}

/* FNV-1a, but never 0. */
static uint64_t hash_of(const char *name) {
    uint64_t hash = 14695981039346656037u;
    for (const char *next = name; *next != 0; next++) hash = (hash ^ (unsigned char)*next) * 1099511628211u;
    return hash | 1;
}

void acmock_running_test(struct test *test) {
    know_frameworks();
    test->name[0] = 0;
    test->is_parallel = has_rust_harness;
    test->id = find_name(test) ? hash_of(test->name) : 0;
}

uint64_t acmock_test_id(void) {
    struct test test;
    acmock_running_test(&test);
    return test.id;
}

bool is_under_test_framework(void) {
    know_frameworks();
    return has_googletest || has_rust_harness || has_own_pytest() || ctest_name[0] != 0;
}

bool is_death_test(void) {
    know_frameworks();
    return googletest_is_in_death_test();
}
