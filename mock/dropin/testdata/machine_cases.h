/* Runs the one of a program's cases that its argument names. With no argument, it lists them. */
#include <cuda.h>
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void expect_equal(long long got, long long wanted, const char *what, int line) {
    if (got == wanted) return;
    printf("line %d: %s is %lld, and should be %lld\n", line, what, got, wanted);
    exit(9);
}

#define IS(value, wanted) expect_equal((long long)(value), (long long)(wanted), #value, __LINE__)
#define OK(call) IS(call, 0)
#define SAME_TEXT(text, wanted) IS(strcmp(text, wanted), 0)

struct named_case {
    const char *name;
    void (*run)(void);
};

#define CASE(name) {#name, name}

/* The cases end with one that has no name. */
static int run_case(const struct named_case *cases, int argc, char **argv) {
    for (; cases->name != NULL; cases++) {
        if (argc < 2) puts(cases->name);
        if (argc < 2 || strcmp(argv[1], cases->name) != 0) continue;
        cases->run();
        return 0;
    }
    return argc < 2 ? 0 : 2;
}
