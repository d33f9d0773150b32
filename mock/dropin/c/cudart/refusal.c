#include "refusal.h"

#include "errors.h"

int runtime_refuse(const void *return_address, const char *feature, const char *advice) {
    acmock_unsupported(acmock_deep_site(return_address), feature, advice);
    return runtime_error(cudaErrorNotSupported);
}
