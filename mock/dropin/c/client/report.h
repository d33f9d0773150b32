/* Findings that a library makes for itself. The hub records each, and its wording of it becomes the last error. */
#ifndef ALLCHECK_REPORT_H
#define ALLCHECK_REPORT_H

#include "site.h"

/* Reports a mistake of the program's. The hub adds the rank and the site to the text. */
void acmock_report(site where, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same, for a call that the real library refuses too, and with the result that the caller is about to get. */
void acmock_refuse(site where, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Reports a mistake of the named test, which has come to light only in a later one. The last error stays as it was. */
void acmock_report_in(const char *test, site where, const char *problem);

/* Reports that the program needs a feature which the mock lacks. The advice may be NULL. */
void acmock_unsupported(site where, const char *feature, const char *advice);

#endif
