#include "direct_calls.h"

#include <bitset>

#include "python.h"

namespace allcheck {

// Functions of the hub's C library. direct_calls.py declares the same struct.
struct HubFunctions {
    int (*gpu_of)(int device);
    int (*sync_device)(int gpu, const char *site);
    void (*take_back)(void *start);
};

static HubFunctions hub;
static Block *newest_block;
static std::atomic<bool> has_lent;
static std::bitset<MAX_DEVICES> lending_devices;

void list_block(Block &block) {
    block.older = std::exchange(newest_block, &block);
    if (block.older != nullptr) block.older->newer = &block;
}

void unlist_block(Block &block) {
    (block.newer != nullptr ? block.newer->older : newest_block) = block.older;
    if (block.older != nullptr) block.older->newer = block.newer;
}

void await_direct_calls() {
    if (!has_lent) return;
    std::unique_lock hold(state_lock());
    std::bitset<MAX_DEVICES> devices = lending_devices;
    hold.unlock();
    for (int device = 0; device < MAX_DEVICES; device++)
        if (devices[device]) hub.sync_device(hub.gpu_of(device), nullptr); // the hub has recorded any failure
}

void take_back(Block &block) {
    await_direct_calls();
    hub.take_back(block.bytes.get());
}

// A lender, as lent_memory.h has it.
EXPORT bool allcheck_lend(const char *pointer, char **start, size_t *size) {
    Conflicts conflicts;
    {
        std::lock_guard hold(state_lock());
        Block *block = newest_block;
        auto holds_it = [&] { return size_t(pointer - static_cast<char *>(block->bytes.get())) < block->requested_size; };
        while (block != nullptr && !holds_it()) block = block->older;
        if (block == nullptr) return false;
        *start = static_cast<char *>(block->bytes.get());
        *size = block->requested_size;
        block->history.need_all(conflicts);
        block->history.is_lent = true;
        lending_devices[block->owner->stream.device_index()] = true;
        has_lent = true;
    }
    try {
        conflicts.resolve();
    } catch (const c10::Error &) {
        // The hub has recorded it, and C cannot be told.
    }
    return true;
}

EXPORT void allcheck_set_hub(const HubFunctions *functions) { hub = *functions; }

} // namespace allcheck
