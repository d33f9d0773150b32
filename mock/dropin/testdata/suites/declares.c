/* A suite with no framework and no link to the mock. Its one test expects a misuse of the command that is its argument. */
#include <allcheck.h>

int main(int argc, char **argv) {
    allcheck_expectation expected;
    if (argc != 2) return 2;
    allcheck_begin_test("by hand");
    expected = allcheck_expect_misuse("counts differ");
    if (!expected) return puts("skipped") < 0;
    if (system(argv[1]) < 0) return 2;
    puts(allcheck_end_expectation(expected) ? "happened" : "did not happen");
    allcheck_end_test();
    return 0;
}
