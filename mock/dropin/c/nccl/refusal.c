#include "refusal.h"

#include "group.h"

int nccl_refuse(const void *return_address, const char *function) {
    acmock_unsupported(acmock_site(return_address), function, NULL);
    return group_fail(ncclInvalidUsage);
}
