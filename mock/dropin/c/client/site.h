/* Where the program called an API function. */
#ifndef ALLCHECK_SITE_H
#define ALLCHECK_SITE_H

/* A site is a line of a Python program, or addresses in compiled code, which the hub turns into a line only if a message needs one.
 * The text lasts as long as the process. NULL and "" both mean that the place is unknown. */
typedef const char *site;

/* The site of whoever called the enclosing function. Use it in an exported function only, and pass the site on to helpers. */
#define CALLER acmock_site(__builtin_return_address(0))
/* The same, for a function that C++ reaches through an overload in CUDA's header. It is slower, since it walks the stack. */
#define DEEP_CALLER acmock_deep_site(__builtin_return_address(0))

site acmock_site(const void *return_address);
site acmock_deep_site(const void *return_address);

#endif
