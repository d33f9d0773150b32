#include "report.h"

#include <stdarg.h>
#include <stdio.h>

#include "gpus.h"
#include "hub.h"
#include "last_error.h"

static void report(site where, bool is_refusal, const char *format, va_list arguments) {
    char problem[MAX_ERROR];
    vsnprintf(problem, sizeof problem, format, arguments);
    ASK(report_misuse, where, .gpu = acmock_current(), .problem = problem, .is_refusal = is_refusal);
}

void acmock_report(site where, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(where, false, format, arguments);
    va_end(arguments);
}

void acmock_refuse(site where, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(where, true, format, arguments);
    va_end(arguments);
}

void acmock_report_in(const char *test, site where, const char *problem) {
    char own_error[MAX_ERROR];
    snprintf(own_error, sizeof own_error, "%s", acmock_last_error());
    ASK(report_misuse, where, .gpu = acmock_current(), .problem = problem, .test = test);
    acmock_set_last_error(own_error);
}

void acmock_unsupported(site where, const char *feature, const char *advice) {
    ASK(report_unsupported, where, .gpu = acmock_current(), .feature = feature, .advice = advice);
}
