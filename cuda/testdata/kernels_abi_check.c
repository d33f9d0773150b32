/* Holds every signature and constant in kernels_abi.h against NVIDIA's header. It only has to compile. */
#include <cuda.h>

#include "../kernels_abi.h"

#define CHECK_FUNCTION(result, name, parameters, arguments) \
    _Static_assert(__builtin_types_compatible_p(__typeof__(&name), result(*) parameters), #name);
#define CHECK_CONSTANT(name, value, theirs) _Static_assert((theirs) == (value), #theirs);
/* dlsym would bypass a rename, such as one to a _v2. */
#define SPELLING(name) #name
#define CHECK_NAME(result, name, parameters, arguments) _Static_assert(sizeof SPELLING_AFTER_RENAMES(name) == sizeof #name, #name);
#define SPELLING_AFTER_RENAMES(name) SPELLING(name)

KERNEL_FUNCTIONS(CHECK_FUNCTION)
KERNEL_FUNCTIONS(CHECK_NAME)
KERNEL_CONSTANTS(CHECK_CONSTANT)
_Static_assert(sizeof(CUjit_option) == sizeof(int), "CUjit_option");
