#include "report.h"

#include <stdarg.h>
#include <stdio.h>

#include "gpus.h"
#include "hub.h"
#include "last_error.h"

void acmock_report(site where, const char *format, ...) {
    char problem[MAX_ERROR];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    ASK(report_misuse, where, .gpu = acmock_current(), .problem = problem);
}

void acmock_unsupported(site where, const char *feature, const char *advice) {
    ASK(report_unsupported, where, .gpu = acmock_current(), .feature = feature, .advice = advice);
}
