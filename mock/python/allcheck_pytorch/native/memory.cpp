#include "memory.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <unistd.h>

#include <cstring>

#include "direct_calls.h"
#include "python.h"

namespace allcheck {

using c10::CachingDeviceAllocator::DeviceStats;

// The caching allocator's units.
constexpr size_t BLOCK_UNIT = 512;
constexpr int64_t SEGMENT_UNIT = 2 << 20;

// What one device's allocator knows. It caches nothing, and counts as reserved the most that it has held since emptyCache.
struct Account {
    DeviceStats stats;
    int64_t capacity = 0, limit = 0;
};

static Account *const accounts = new Account[MAX_DEVICES];
// CUDA cannot be used in a child of the process that has started it.
static bool is_bad_fork;

template <class Size> static Size round_up(Size size, Size unit) { return (size + unit - 1) / unit * unit; }

static c10::CachingAllocator::Stat &total(c10::CachingAllocator::StatArray &stat) { return stat[0]; }

static void reserve(DeviceStats &stats, int64_t bytes) {
    int64_t more = round_up(bytes, SEGMENT_UNIT) - total(stats.reserved_bytes).current;
    if (more > 0) total(stats.reserved_bytes).increase(more);
    if (more < 0) total(stats.reserved_bytes).decrease(-more);
}

// Applies Stat::increase or Stat::decrease for the block.
static void count(DeviceStats &stats, const Block &block, void (c10::CachingAllocator::Stat::*change)(size_t)) {
    (total(stats.allocation).*change)(1);
    (total(stats.active).*change)(1);
    (total(stats.allocated_bytes).*change)(block.size);
    (total(stats.active_bytes).*change)(block.size);
    (total(stats.requested_bytes).*change)(block.requested_size);
}

// Needs the lock.
static void check_room(size_t size, c10::DeviceIndex device) {
    TORCH_CHECK(!is_bad_fork, "Cannot re-initialize CUDA in forked subprocess. To use CUDA with multiprocessing, you must use the 'spawn' start method");
    Account &account = accounts[device];
    int64_t used = total(account.stats.allocated_bytes).current;
    bool has_started = account.capacity > 0;
    if (!has_started || (used <= account.limit && size <= size_t(account.limit - used))) return;
    account.stats.num_ooms++;
    using c10::CachingAllocator::format_size;
    TORCH_CHECK_WITH(OutOfMemoryError, false, "CUDA out of memory. Tried to allocate ", format_size(size), ". Mock GPU ", int(device),
                     " allows this process ", format_size(account.limit), ", of which PyTorch has allocated ", format_size(used), ".");
}

static void release(void *context) {
    auto block = c10::intrusive_ptr<Block>::reclaim(static_cast<Block *>(context));
    if (block->history.is_lent) take_back(*block);
    std::lock_guard hold(state_lock());
    unlist_block(*block);
    count(accounts[block->owner->stream.device_index()].stats, *block, &c10::CachingAllocator::Stat::decrease);
    block->history.end(block->owner, block->size);
}

c10::DataPtr adopt(c10::DataPtr bytes, size_t size, c10::DeviceIndex device) {
    if (size == 0 || bytes.get() == nullptr) return c10::DataPtr(nullptr, c10::Device(c10::kCUDA, device));
    auto block = c10::make_intrusive<Block>();
    block->bytes = std::move(bytes);
    block->requested_size = size;
    block->size = round_up(size, BLOCK_UNIT);

    std::lock_guard hold(state_lock());
    check_room(size, device);
    block->owner = &state_of(current_stream(device));
    list_block(*block);
    block->history.begin(block->owner, block->size);
    DeviceStats &stats = accounts[device].stats;
    count(stats, *block, &c10::CachingAllocator::Stat::increase);
    reserve(stats, std::max(total(stats.allocated_bytes).current, total(stats.reserved_bytes).current));
    void *data = block->bytes.get();
    return c10::DataPtr(data, block.release(), release, c10::Device(c10::kCUDA, device));
}

static Block *block_of(const c10::DataPtr &pointer) { return pointer.cast_context<Block>(release); }
Block *block_of(const c10::StorageImpl &storage) { return block_of(storage.data_ptr()); }

void note_use(const c10::TensorImpl &tensor, Point point, bool writes, const char *op, Conflicts &conflicts) {
    Block *block = block_of(*tensor.unsafe_storage().unsafeGetStorageImpl());
    if (block != nullptr && tensor.numel() > 0) block->history.add({point, Extent(tensor), writes, op, nullptr}, conflicts);
}

void await_results(const c10::StorageImpl &storage) {
    Conflicts conflicts;
    if (Block *block = block_of(storage)) {
        std::lock_guard hold(state_lock());
        block->history.need_all(conflicts);
    }
    conflicts.resolve();
}

void check_resize(const c10::StorageImpl &storage) {
    Conflicts conflicts;
    if (Block *block = block_of(storage)) {
        std::lock_guard hold(state_lock());
        block->history.add_resize(state_of(current_stream(storage.device().index())).issue(), conflicts);
    }
    conflicts.resolve();
}

void record_stream(const c10::DataPtr &pointer, c10::Stream stream) {
    std::lock_guard hold(state_lock());
    if (Block *block = block_of(pointer)) block->history.record_stream(&state_of(stream));
}

static c10::DataPtr allocate_on(c10::DeviceIndex device, size_t size) {
    {
        std::lock_guard hold(state_lock());
        check_room(size, device);
    }
    return adopt(c10::GetDefaultCPUAllocator()->allocate(size), size, device);
}

template <class Visit> static void for_each_stat(DeviceStats &stats, Visit visit) {
    for (auto *stat : {&stats.allocation, &stats.active, &stats.allocated_bytes, &stats.active_bytes, &stats.requested_bytes, &stats.reserved_bytes})
        visit(total(*stat));
}

struct DeviceAllocator final : c10::DeviceAllocator {
    c10::DataPtr allocate(size_t size) override { return allocate_on(current_device(), size); }
    void copy_data(void *to, const void *from, size_t size) const override { std::memcpy(to, from, size); }
    bool initialized() override { return true; }
    void recordStream(const c10::DataPtr &pointer, c10::Stream stream) override { record_stream(pointer, stream); }

    void emptyCache(c10::MempoolId_t) override {
        std::lock_guard hold(state_lock());
        for (int device = 0; device < MAX_DEVICES; device++) reserve(accounts[device].stats, total(accounts[device].stats.allocated_bytes).current);
    }

    DeviceStats getDeviceStats(c10::DeviceIndex device) override {
        std::lock_guard hold(state_lock());
        return account_of(device).stats;
    }

    void resetAccumulatedStats(c10::DeviceIndex device) override {
        std::lock_guard hold(state_lock());
        for_each_stat(account_of(device).stats, [](auto &stat) { stat.reset_accumulated(); });
        account_of(device).stats.num_ooms = 0;
    }

    void resetPeakStats(c10::DeviceIndex device) override {
        std::lock_guard hold(state_lock());
        for_each_stat(account_of(device).stats, [](auto &stat) { stat.reset_peak(); });
    }

    std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex device) override {
        std::lock_guard hold(state_lock());
        Account &account = account_of(device);
        return {std::max<int64_t>(account.capacity - total(account.stats.reserved_bytes).current, 0), account.capacity};
    }

  private:
    static Account &account_of(c10::DeviceIndex device) {
        TORCH_CHECK(device >= 0 && device < python.device_count(), "Invalid device argument ", int(device));
        return accounts[device];
    }
};

c10::Allocator *device_allocator() {
    static auto *allocator = new DeviceAllocator;
    return allocator;
}

EXPORT void allcheck_set_memory(int device, int64_t capacity, int64_t limit) {
    std::lock_guard hold(state_lock());
    accounts[device].capacity = capacity;
    accounts[device].limit = limit;
}

EXPORT void allcheck_note_bad_fork() { is_bad_fork = true; }

} // namespace allcheck
