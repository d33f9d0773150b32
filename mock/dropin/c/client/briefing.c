#define _GNU_SOURCE
#include "briefing.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "callers.h"
#include "environment.h"
#include "processes.h"
#include "tests.h"

/* Naming a query walks the stack, so a program that never stops asking has only its first calls looked at. */
#define MAX_QUERIES_LOOKED_AT 1000
#define MAX_QUERIES_NAMED 64

static bool is_introduced;
static bool has_entered_test;
static __thread uint64_t told_test;

static int queries_looked_at;
static const char *named_queries[MAX_QUERIES_NAMED];

static void reset_in_child(void) {
    is_introduced = false;
    has_entered_test = false;
    told_test = 0;
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, reset_in_child); }

/* The harness's own ranks run no suite of the program's, and are judged by the harness. */
static bool is_supervised(void) {
    static int known = -1;
    int answer = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (answer < 0) answer = read_variable(SUPERVISED_VARIABLE) != NULL;
    __atomic_store_n(&known, answer, __ATOMIC_RELAXED);
    return answer;
}

static void introduce_once(hub_teller *tell) {
    if (__atomic_load_n(&is_introduced, __ATOMIC_RELAXED) || __atomic_exchange_n(&is_introduced, true, __ATOMIC_RELAXED)) return;
    struct process lineage[MAX_LINEAGE];
    size_t length = 0;
    for (int pid = getpid(); pid != 0 && length < MAX_LINEAGE; pid = parent_of(pid)) lineage[length++].pid = pid;
    struct introduce_request introduction = {
        .lineage = lineage,
        .lineage_length = length,
        .is_suite = is_under_test_framework(),
        .is_meant_to_die = is_death_test(),
    };
    tell(introduce_request(&introduction));
}

static void tell_test(const struct test *test, hub_teller *tell) {
    told_test = test->id;
    __atomic_store_n(&has_entered_test, true, __ATOMIC_RELAXED);
    tell(enter_test_request(&(struct enter_test_request){.name = test->name, .is_parallel = test->is_parallel}));
}

void brief_before(struct request request, hub_teller *tell) {
    if (is_supervised()) return;
    introduce_once(tell);
    if (request.op == OP_READ_SENSOR) brief_of_query(tell);
    if (request.op == OP_ALLOC || request.op == OP_CONNECT) __atomic_store_n(&queries_looked_at, MAX_QUERIES_LOOKED_AT, __ATOMIC_RELAXED);
    struct test test;
    acmock_running_test(&test);
    if (test.id != told_test) tell_test(&test, tell);
}

void brief_of_exit(hub_teller *tell) {
    if (!__atomic_load_n(&has_entered_test, __ATOMIC_RELAXED)) return;
    struct test test;
    acmock_running_test(&test);
    tell_test(&test, tell);
}

/* Returns whether the function was not yet in the list, and there was room for it. */
static bool add_query(const char *function) {
    for (int i = 0; i < MAX_QUERIES_NAMED; i++) {
        const char *named = NULL;
        if (__atomic_compare_exchange_n(&named_queries[i], &named, function, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) return true;
        if (named == function) return false;
    }
    return false;
}

void brief_of_query(hub_teller *tell) {
    if (__atomic_load_n(&queries_looked_at, __ATOMIC_RELAXED) >= MAX_QUERIES_LOOKED_AT || is_supervised()) return;
    __atomic_add_fetch(&queries_looked_at, 1, __ATOMIC_RELAXED);
    introduce_once(tell);
    const char *function = find_program_call().function;
    if (function != NULL && add_query(function)) tell(note_query_request(&(struct note_query_request){.function = function}));
}
