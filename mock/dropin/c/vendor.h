/* Each library declares the vendor's types and constants that it needs. With VENDOR_HEADERS defined, as in a
 * test, the vendor's own header declares them, and the compiler holds every function and constant against that. */
#ifndef ALLCHECK_VENDOR_H
#define ALLCHECK_VENDOR_H

#ifdef VENDOR_HEADERS
#define CONSTANT(name, value) _Static_assert(name == (value), #name)
#define SAME_FIELD(ours, theirs, field) \
    _Static_assert(offsetof(ours, field) == offsetof(theirs, field) && sizeof(((ours *)0)->field) == sizeof(((theirs *)0)->field), #field)
#else
#define ALLCHECK_OWN_HEADERS
#define CONSTANT(name, value) enum { name = (value) }
#define SAME_FIELD(ours, theirs, field) _Static_assert(1, "")
#endif

#define SAME_SIZE(ours, theirs) _Static_assert(sizeof(ours) == sizeof(theirs), #theirs)
#define SAME_VALUE(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #theirs)

#endif
