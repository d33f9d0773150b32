#include "streams.h"

#include <pthread.h>

#include <atomic>
#include <unordered_map>

#include "direct_calls.h"
#include "python.h"

namespace allcheck {

// Nothing here is destroyed at exit, since tensors may be freed later still.
static auto &all_streams = *new std::unordered_map<c10::Stream, StreamState>;
static Time now;
static thread_local c10::StreamId current_streams[MAX_DEVICES];

std::mutex &state_lock() {
    static std::mutex &lock = []() -> std::mutex & {
        auto unlock = [] { state_lock().unlock(); };
        pthread_atfork([] { state_lock().lock(); }, unlock, unlock);
        return *new std::mutex;
    }();
    return lock;
}

std::vector<Pending> &pending_collectives() {
    static auto &pending = *new std::vector<Pending>;
    return pending;
}

static bool is_synced(Point point) { return point.time <= point.stream->synced; }

void Clock::add(Point point) {
    points_.erase(std::remove_if(points_.begin(), points_.end(), is_synced), points_.end());
    if (is_synced(point)) return;
    for (Point &own : points_) {
        if (own.stream != point.stream) continue;
        own.time = std::max(own.time, point.time);
        return;
    }
    points_.push_back(point);
}

void Clock::add(const Clock &other) {
    for (Point point : other.points_) add(point);
}

bool Clock::covers(Point point) const {
    auto includes = [&](Point own) { return own.stream == point.stream && own.time >= point.time; };
    return is_synced(point) || std::any_of(points_.begin(), points_.end(), includes);
}

Point StreamState::issue() {
    last_issued = ++now;
    return {this, last_issued};
}

Clock StreamState::end() {
    Clock clock = after;
    clock.add({this, last_issued});
    return clock;
}

bool StreamState::runs_after(Point point) const { return point.stream == this || after.covers(point); }

c10::DeviceIndex &current_device() {
    static thread_local c10::DeviceIndex device = 0;
    return device;
}

c10::Stream current_stream(c10::DeviceIndex device) { return c10::Stream(c10::Stream::UNSAFE, {c10::kCUDA, device}, current_streams[device]); }

void set_current_stream(c10::Stream stream) { current_streams[stream.device_index()] = stream.id(); }

c10::Stream new_stream(c10::DeviceIndex device) {
    // The drop-in knows a stream of torch's by its range, whose first ids are those of the global pool.
    static std::atomic<c10::StreamId> last_id = (1LL << 40) + (1 << 16);
    return c10::Stream(c10::Stream::UNSAFE, {c10::kCUDA, device}, ++last_id);
}

StreamState &state_of(c10::Stream stream) {
    static StreamState *last_found;
    if (last_found == nullptr || last_found->stream != stream) last_found = &all_streams.try_emplace(stream, StreamState{stream, {}}).first->second;
    return *last_found;
}

Clock end_of(c10::Stream stream) {
    std::lock_guard hold(state_lock());
    return state_of(stream).end();
}

Clock end_of_device(c10::DeviceIndex device) {
    std::lock_guard hold(state_lock());
    Clock clock;
    for (auto &[stream, state] : all_streams)
        if (stream.device_index() == device) clock.add(state.end());
    return clock;
}

void make_stream_wait(c10::Stream stream, const Clock &clock) {
    std::lock_guard hold(state_lock());
    state_of(stream).after.add(clock);
}

static bool finish_all_in(const Clock &clock, bool waits) {
    await_direct_calls();
    std::vector<int64_t> ids;
    {
        std::lock_guard hold(state_lock());
        for (const Pending &pending : pending_collectives())
            if (clock.covers(pending.point)) ids.push_back(pending.id);
    }
    for (int64_t id : ids)
        if (!finish_collective(id, waits)) return false;
    std::lock_guard hold(state_lock());
    for (Point point : clock.points()) point.stream->synced = std::max(point.stream->synced, point.time);
    return true;
}

void make_host_wait(const Clock &clock) { finish_all_in(clock, true); }
bool query(const Clock &clock) { return finish_all_in(clock, false); }

} // namespace allcheck
