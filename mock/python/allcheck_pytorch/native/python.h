// What the native part asks of the Python part. native.py declares the same structs.
#pragma once

#include <cstdint>

namespace allcheck {

// One of the two uses of a tensor in a race.
struct RacingUse {
    // An op's name, or a collective with its site.
    const char *what;
    int64_t stream;
    bool is_collective, is_async, writes;
};

// Each may take Python's lock, so none is called with the state's.
struct Python {
    int (*device_count)();
    // Delivers the collective's results, if they are there or if it is to wait for them. It answers by allcheck_set_outcome.
    void (*finish_collective)(int64_t id, bool waits);
    // If is_reuse is set, the earlier use was of a tensor that has been freed, and whose memory the later one has been given.
    void (*report_race)(const RacingUse *earlier, const RacingUse *later, bool is_reuse);
    void (*report_unsupported)(const char *feature);
    void (*report_cpu_tensor)(const char *op, const char *group);
    // The op has used a pinned tensor that a non-blocking copy may still be filling.
    void (*report_early_use)(const char *op);
};

enum Outcome { FAILED = -1, PENDING = 0, FINISHED = 1 };

extern Python python;

// Calls python.finish_collective, and throws its failure. Returns whether the collective is finished.
bool finish_collective(int64_t id, bool waits);

// Has the run fail for want of the feature, and throws NotImplementedError.
[[noreturn]] void refuse(const char *feature);

} // namespace allcheck

#define EXPORT extern "C" __attribute__((visibility("default")))
