/* Lets a test in C or C++ tell "allcheck mock" that it expects a misuse, and which test it is.
 *
 * The header stands alone, and may be copied into a project. It needs no library: without the mock its functions do nothing.
 *
 *     allcheck_expectation expected = allcheck_expect_misuse("counts differ");
 *     if (!expected) return;  // real NCCL would hang
 *     ...
 *     assert(allcheck_end_expectation(expected));
 */
#ifndef ALLCHECK_H
#define ALLCHECK_H

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Before glibc 2.34 these two are in libdl. The references are weak, so that the program links without it. */
static void *allcheck_dlopen(const char *, int) __attribute__((weakref("dlopen")));
static void *allcheck_dlsym(void *, const char *) __attribute__((weakref("dlsym")));

/* Sets the pointer at *function to one of the mock's functions. Returns 0 if the program is not running on the mock. */
static inline int allcheck_find(const char *name, void *function) {
    void *library, *found;
    if (!getenv("_ALLCHECK_MOCK_HUB")) return 0;
    library = allcheck_dlopen && allcheck_dlsym ? allcheck_dlopen("liballcheck-mock.so", RTLD_LAZY) : NULL;
    found = library ? allcheck_dlsym(library, name) : NULL;
    if (!found) {
        fprintf(stderr, "allcheck.h cannot find %s: keep the mock's LD_LIBRARY_PATH, and before glibc 2.34 link with -ldl\n", name);
        abort(); /* a test that took this for real hardware would skip itself, and pass */
    }
    memcpy(function, &found, sizeof found);
    return 1;
}

/* It is 0 if the program is not running on the mock. */
typedef int64_t allcheck_expectation;

static inline allcheck_expectation allcheck_expect_misuse_at(const char *text, const char *file, int line) {
    int64_t (*expect)(const char *, const char *, int);
    return allcheck_find("acmock_expect_misuse", &expect) ? expect(text, file, line) : 0;
}

/* Declares that any thread of this process, or any process that descends from it, is about to make a mistake.
 * The text is a kind of finding, such as "mismatch", or a part of its title or message. "" stands for any mistake but a leak.
 * Until the expectation ends, no mistake that fits it fails the run. Any other still does. */
#define allcheck_expect_misuse(text) allcheck_expect_misuse_at(text, __FILE__, __LINE__)

/* Ends the expectation, and returns whether the mistake has happened. If it has not, the run fails. Without the mock it returns 1. */
static inline int allcheck_end_expectation(allcheck_expectation expectation) {
    int (*end)(int64_t);
    return allcheck_find("acmock_end_expectation", &end) ? end(expectation) : 1;
}

/* Names the test that this process, and each that it starts, is running from now on. GoogleTest needs no such call.
 * It sets a variable of the environment, so no other thread may be reading that. */
static inline void allcheck_begin_test(const char *name) {
    void (*begin)(const char *);
    if (allcheck_find("acmock_begin_test", &begin)) begin(name);
}

static inline void allcheck_end_test(void) { allcheck_begin_test(""); }

#ifdef __cplusplus
namespace allcheck {

/* An expectation that lasts as long as the object. It is false if the program is not running on the mock. */
class ExpectMisuse {
  public:
    explicit ExpectMisuse(const char *text = "", const char *file = __builtin_FILE(), int line = __builtin_LINE())
        : expectation_(allcheck_expect_misuse_at(text, file, line)) {}
    ExpectMisuse(const ExpectMisuse &) = delete;
    ExpectMisuse &operator=(const ExpectMisuse &) = delete;
    ~ExpectMisuse() { allcheck_end_expectation(expectation_); }

    explicit operator bool() const { return expectation_ != 0; }

  private:
    allcheck_expectation expectation_;
};

} /* namespace allcheck */
#endif

#endif
