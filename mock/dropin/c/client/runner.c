/* The requests of a test runner that shows findings itself. The pytest plug-in looks these functions up by name, and package wire describes them. */
#include <stdlib.h>

#include "hub.h"

/* Returns whether there is a hub. */
int acmock_runner_begin_test(void) { return acmock_ask(begin_test_request(&(struct begin_test_request){}), NULL).status == STATUS_OK; }

int64_t acmock_runner_find_process(int index) { return ASK(find_process, NULL, .index = index).result.number; }

/* Returns NULL if there is no finding. The text lasts until the next call, so only one thread may call this. */
const char *acmock_runner_take_finding(int with_leaks, int64_t *name_length) {
    static char *text;
    free(text);
    struct take_finding_request request = {.with_leaks = with_leaks};
    *name_length = ask_for_text(take_finding_request(&request), &text).result.number;
    return text;
}

void acmock_runner_give_up_test(int is_expected) { ASK(give_up_test, NULL, .is_expected = is_expected); }

int64_t acmock_runner_judge_leaks(int only_count) { return ASK(judge_leaks, NULL, .only_count = only_count).result.number; }
