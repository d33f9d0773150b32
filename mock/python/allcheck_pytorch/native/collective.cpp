// A collective's side of the streams and the tensors. work.py has the rest, and describes these functions.
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/ops/from_blob.h>
#include <ATen/record_function.h>

#include <cstring>

#include "host_view.h"
#include "memory.h"
#include "python.h"

namespace allcheck {

// Bytes of a tensor, and their place in the hub's memory.
struct Staged {
    // A view on the host, whose bytes the block keeps.
    at::Tensor tensor;
    c10::intrusive_ptr<Block> block;
    void *staging;
    // Whether the bytes go as they lie in memory. Otherwise the elements go in the order of their indices.
    bool is_raw;

    at::Tensor staged_elements() const { return at::from_blob(staging, tensor.sizes(), tensor.options()); }

    void copy_in() const {
        if (is_raw) std::memcpy(staging, tensor.const_data_ptr(), tensor.nbytes());
        else staged_elements().copy_(tensor);
    }

    void copy_out() const {
        if (is_raw) std::memcpy(tensor.mutable_data_ptr(), staging, tensor.nbytes());
        else tensor.copy_(staged_elements());
    }
};

struct Collective {
    std::shared_ptr<CollectiveInfo> info;
    Point point;
    // What is done when it is.
    Clock clock;
    std::vector<Staged> results;
};

static c10::Stream stream_of(int device, int64_t id) { return c10::Stream(c10::Stream::UNSAFE, c10::Device(c10::kCUDA, device), id); }

static at::Tensor tensor_of(c10::TensorImpl *given) {
    return at::Tensor(c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>::reclaim_copy(given));
}

// No exception may reach ctypes. This returns an Outcome, and leaves the message of a failure for allcheck_last_error.
static thread_local std::string last_error;

template <class Action> static int outcome_of(Action action) {
    try {
        return action() ? FINISHED : PENDING;
    } catch (const c10::Error &error) {
        last_error = error.what_without_backtrace();
    } catch (const std::exception &error) {
        last_error = error.what();
    }
    return FAILED;
}

// While one exists, ops on the host's views are seen by nothing of the program's: no mode, no autograd, and no autocast.
struct PrivateDispatch {
    c10::impl::ForceDispatchKeyGuard keys{c10::DispatchKeySet(c10::DispatchKey::BackendSelect), c10::autograd_dispatch_keyset_with_ADInplaceOrView};
};

EXPORT const char *allcheck_last_error() { return last_error.c_str(); }

EXPORT Collective *allcheck_begin_collective(int64_t id, const char *text, int device, int64_t own_stream, bool is_async) {
    std::lock_guard hold(state_lock());
    StreamState &current = state_of(current_stream(device));
    StreamState &stream = is_async ? state_of(stream_of(device, own_stream)) : current;
    if (is_async) stream.after.add(current.end());
    Point point = stream.issue();
    return new Collective{std::make_shared<CollectiveInfo>(CollectiveInfo{id, text, own_stream, is_async}), point, stream.end(), {}};
}

EXPORT int allcheck_stage(Collective *collective, c10::TensorImpl *given, void *staging, bool reads, bool writes, bool is_raw) {
    return outcome_of([&] {
        at::Tensor tensor = tensor_of(given);
        if (tensor.numel() == 0) return true;
        TORCH_CHECK(tensor.storage().data() != nullptr, "a collective was given a tensor whose storage has been freed");
        Block *block = block_of(*tensor.storage().unsafeGetStorageImpl());
        Conflicts conflicts;
        if (block != nullptr) {
            std::lock_guard hold(state_lock());
            block->history.add({collective->point, Extent(*given), writes, nullptr, collective->info}, conflicts);
            collective->clock.add(collective->point.stream->after); // the history may have added to it
        }
        conflicts.resolve();

        PrivateDispatch unseen;
        at::Tensor host = HostView(tensor.device().index()).to_host(tensor, writes);
        Staged staged{host, c10::intrusive_ptr<Block>::reclaim_copy(block), staging, is_raw || tensor.is_contiguous()};
        if (reads) staged.copy_in();
        if (writes) collective->results.push_back(std::move(staged));
        return true;
    });
}

// Gives, for each stream, the last of the pending collectives that this one runs after. Returns how many there are.
EXPORT size_t allcheck_earlier_collectives(Collective *collective, int64_t *ids, size_t room) {
    std::lock_guard hold(state_lock());
    c10::SmallVector<StreamState *, 8> seen;
    const std::vector<Pending> &pending = pending_collectives();
    for (auto earlier = pending.rbegin(); earlier != pending.rend() && seen.size() < room; earlier++) {
        bool is_seen = std::find(seen.begin(), seen.end(), earlier->point.stream) != seen.end();
        if (is_seen || !collective->clock.covers(earlier->point)) continue;
        ids[seen.size()] = earlier->id;
        seen.push_back(earlier->point.stream);
    }
    return seen.size();
}

EXPORT void allcheck_note_launch(Collective *collective) {
    std::lock_guard hold(state_lock());
    collective->info->is_pending = true;
    pending_collectives().push_back({collective->info->id, collective->point});
}

EXPORT int allcheck_deliver(Collective *collective, bool has_succeeded) {
    int outcome = outcome_of([&] {
        PrivateDispatch unseen;
        for (const Staged &result : std::exchange(collective->results, {}))
            if (has_succeeded) result.copy_out();
        return true;
    });
    std::lock_guard hold(state_lock());
    collective->info->is_pending = false;
    std::erase_if(pending_collectives(), [&](const Pending &pending) { return pending.id == collective->info->id; });
    return outcome;
}

EXPORT void allcheck_make_stream_wait(Collective *collective) {
    make_stream_wait(current_stream(collective->point.stream->stream.device_index()), collective->clock);
}

EXPORT int allcheck_make_host_wait(Collective *collective, bool waits) {
    return outcome_of([&] {
        if (!waits) return query(collective->clock);
        make_host_wait(collective->clock);
        return true;
    });
}

// Returns a stream that waits for the collective and nothing else, until the thread next calls this.
EXPORT int64_t allcheck_stream_after(Collective *collective) {
    static thread_local c10::StreamId id = private_stream(0).id();
    std::lock_guard hold(state_lock());
    state_of(stream_of(collective->point.stream->stream.device_index(), id)).after = collective->clock;
    return id;
}

EXPORT void allcheck_free_collective(Collective *collective) { delete collective; }

// Gives the profiler an event that is marked as async, which Python cannot do.
EXPORT void allcheck_record_event(const char *title, c10::TensorImpl **tensors, size_t count) {
    at::RecordFunction event(at::RecordScope::USER_SCOPE);
    if (!event.isActive()) return;
    std::vector<c10::IValue> inputs;
    for (size_t i = 0; i < count; i++) inputs.emplace_back(tensor_of(tensors[i]));
    event._setAsync();
    event.before(std::string(title), c10::ArrayRef<const c10::IValue>(inputs.data(), inputs.size()));
    event.end();
}

} // namespace allcheck
