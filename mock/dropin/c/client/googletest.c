#define _GNU_SOURCE
#include "googletest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../protocol.h"
#include "processes.h"
#include "symbols.h"

/* testing::UnitTest::GetInstance, its current_test_info, and the start of any constructor of testing::TestInfo. */
#define GET_INSTANCE "_ZN7testing8UnitTest11GetInstanceEv"
#define CURRENT_TEST_INFO "_ZNK7testing8UnitTest17current_test_infoEv"
#define TEST_INFO_CONSTRUCTOR "_ZN7testing8TestInfoC"
/* testing::internal::InDeathTestChild, which a build without death tests lacks. */
#define IN_DEATH_TEST_CHILD "_ZN7testing8internal16InDeathTestChildEv"

/* A TestInfo begins with two of std::string: the names of the suite and of the test. Their accessors are inline, and so have no symbol. */
struct string_layout {
    /* How the constructor's symbol spells the type. */
    const char *mangled;
    size_t size;
    const char *(*text_of)(const char *string);
};

static const char *first_pointer(const char *string) { return *(const char *const *)string; }

/* The low bit of the first byte says whether the text lies outside the string. */
static const char *libcxx_text(const char *string) { return (string[0] & 1) != 0 ? first_pointer(string + 2 * sizeof(size_t)) : string + 1; }

static const struct string_layout layouts[] = {
    {.mangled = "St7__cxx1112basic_string", .size = 2 * sizeof(void *) + 16, .text_of = first_pointer}, /* libstdc++ */
    {.mangled = "Ss", .size = sizeof(void *), .text_of = first_pointer},                                /* its old ABI */
    {.mangled = "St3__112basic_string", .size = 3 * sizeof(void *), .text_of = libcxx_text},            /* libc++ */
};

static void *(*get_instance)(void);
static const char *(*current_test_info)(const void *instance);
static bool (*in_death_test_child)(void);
static const struct string_layout *layout;

/* Once the process is exiting, GoogleTest's instance may be gone, and the name stays what it was then. */
static bool is_exiting;
static char name_at_exit[MAX_TEST_NAME];

static const struct string_layout *layout_in(const char *constructor) {
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (strstr(constructor, layouts[i].mangled) != NULL) return &layouts[i];
    return NULL;
}

static bool is_complete(void) { return get_instance != NULL && current_test_info != NULL && layout != NULL; }

static bool take_function(const char *symbol, uintptr_t address, void *state UNUSED) {
    if (strcmp(symbol, GET_INSTANCE) == 0) get_instance = (void *(*)(void))address;
    if (strcmp(symbol, CURRENT_TEST_INFO) == 0) current_test_info = (const char *(*)(const void *))address;
    if (strncmp(symbol, TEST_INFO_CONSTRUCTOR, strlen(TEST_INFO_CONSTRUCTOR)) == 0) layout = layout_in(symbol);
    if (strcmp(symbol, IN_DEATH_TEST_CHILD) == 0) in_death_test_child = (bool (*)(void))address;
    return is_complete() && in_death_test_child != NULL;
}

static void keep_name_at_exit(void) {
    googletest_name(name_at_exit, sizeof name_at_exit);
    __atomic_store_n(&is_exiting, true, __ATOMIC_RELEASE);
}

bool googletest_find(void) {
    visit_functions(find_symbol(GET_INSTANCE), take_function, NULL);
    if (!is_complete()) return false;
    get_instance(); /* so that its destructor is registered first, and runs last */
    return atexit(keep_name_at_exit) == 0;
}

bool googletest_name(char *name, size_t size) {
    if (__atomic_load_n(&is_exiting, __ATOMIC_ACQUIRE)) {
        snprintf(name, size, "%s", name_at_exit);
        return name[0] != 0;
    }
    const char *info = current_test_info(get_instance());
    if (info == NULL) return false;
    snprintf(name, size, "%s.%s", layout->text_of(info), layout->text_of(info + layout->size));
    return true;
}

/* GoogleTest's own answer is false in a child that was started afresh, until that child's test has chosen the style again. */
static bool was_started_for_death_test(void) {
    const char flag[] = "--gtest_internal_run_death_test=";
    return process_has_entry(getpid(), "cmdline", flag, strlen(flag));
}

bool googletest_is_in_death_test(void) { return was_started_for_death_test() || (in_death_test_child != NULL && in_death_test_child()); }
