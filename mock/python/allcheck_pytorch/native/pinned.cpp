#include "pinned.h"

#include <c10/core/impl/alloc_cpu.h>

#include <cstring>
#include <map>

#include "python.h"
#include "streams.h"

namespace allcheck {

// The size of each range, by its start. The state's lock guards it.
static auto &pinned_ranges = *new std::map<const char *, size_t>;

EXPORT void allcheck_pin(const char *start, size_t size) {
    std::lock_guard hold(state_lock());
    pinned_ranges[start] = size;
}

EXPORT bool allcheck_unpin(const char *start) {
    std::lock_guard hold(state_lock());
    return pinned_ranges.erase(start) > 0;
}

bool is_pinned(const void *pointer) {
    const char *byte = static_cast<const char *>(pointer);
    std::lock_guard hold(state_lock());
    auto after = pinned_ranges.upper_bound(byte);
    if (after == pinned_ranges.begin()) return false;
    auto [start, size] = *std::prev(after);
    return byte < start + size;
}

static void free_pinned(void *start) {
    allcheck_unpin(static_cast<char *>(start));
    c10::free_cpu(start);
}

struct PinnedAllocator final : at::HostAllocator {
    c10::DataPtr allocate(size_t size) override {
        if (size == 0) return c10::DataPtr(nullptr, c10::Device(c10::kCPU));
        void *start = c10::alloc_cpu(size);
        allcheck_pin(static_cast<char *>(start), size);
        return c10::DataPtr(start, start, free_pinned, c10::Device(c10::kCPU));
    }

    void copy_data(void *to, const void *from, size_t size) const override { std::memcpy(to, from, size); }
    bool record_event(void *pointer, void *, c10::Stream) override { return is_pinned(pointer); }
    void empty_cache() override {}
    at::HostStats get_stats() override { return {}; }
    void reset_accumulated_stats() override {}
    void reset_peak_stats() override {}
};

at::HostAllocator *pinned_allocator() {
    static auto *allocator = new PinnedAllocator;
    return allocator;
}

} // namespace allcheck
