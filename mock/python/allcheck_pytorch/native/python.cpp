#include "python.h"

#include <c10/util/Exception.h>

#include <string>

namespace allcheck {

Python python;

static thread_local std::string collective_failure;

bool finish_collective(int64_t id, bool waits) {
    int outcome = python.finish_collective(id, waits);
    TORCH_CHECK_WITH(DistBackendError, outcome != FAILED, collective_failure);
    return outcome == FINISHED;
}

void refuse(const char *feature) {
    python.report_unsupported(feature);
    C10_THROW_ERROR(NotImplementedError, std::string("allcheck's mock GPUs do not support ") + feature);
}

EXPORT void allcheck_set_python(const Python *functions) { python = *functions; }

// Gives the message for a finish_collective that is about to return FAILED on this thread.
EXPORT void allcheck_set_failure(const char *message) { collective_failure = message; }

} // namespace allcheck
