#include "python.h"

#include <c10/util/Exception.h>

#include <optional>
#include <string>
#include <utility>

namespace allcheck {

Python python;

// ctypes drops an exception that a signal's handler raises as a callback begins. That callback then gives no outcome.
static thread_local std::optional<int> last_outcome;
static thread_local std::string collective_failure;

bool finish_collective(int64_t id, bool waits) {
    while (!last_outcome) python.finish_collective(id, waits);
    int outcome = *std::exchange(last_outcome, std::nullopt);
    TORCH_CHECK_WITH(DistBackendError, outcome != FAILED, collective_failure);
    return outcome == FINISHED;
}

void refuse(const char *feature) {
    python.report_unsupported(feature);
    C10_THROW_ERROR(NotImplementedError, std::string("allcheck's mock GPUs do not support ") + feature);
}

EXPORT void allcheck_set_python(const Python *functions) { python = *functions; }

// The message is for FAILED.
EXPORT void allcheck_set_outcome(int outcome, const char *message) {
    last_outcome = outcome;
    collective_failure = message;
}

} // namespace allcheck
