#include "streams.h"

#include <pthread.h>

#include <atomic>
#include <unordered_map>

#include "direct_calls.h"
#include "python.h"

namespace allcheck {

// The drop-in knows a stream of torch's by its range, which starts here: see its FIRST_STREAM_OF_TORCH.
constexpr c10::StreamId FIRST_STREAM = 1LL << 40;
// CUDA's pool has the first number. The second bounds what a program costs that makes a stream in each step.
constexpr c10::StreamId POOLED_STREAMS = 32, OWN_STREAMS = 4096;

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

static bool is_of_earlier_stream(Point a, Point b) { return std::less<>()(a.stream, b.stream); }

void Clock::add(Point point) {
    Clock single;
    single.points_.push_back(point);
    add(single);
}

void Clock::add(const Clock &other) {
    c10::SmallVector<Point, 4> merged;
    std::merge(points_.begin(), points_.end(), other.points_.begin(), other.points_.end(), std::back_inserter(merged), is_of_earlier_stream);
    points_.clear();
    for (Point point : merged) {
        if (is_synced(point)) continue;
        if (points_.empty() || points_.back().stream != point.stream) points_.push_back(point);
        points_.back().time = std::max(points_.back().time, point.time);
    }
}

bool Clock::covers(Point point) const {
    auto own = std::lower_bound(points_.begin(), points_.end(), point, is_of_earlier_stream);
    return is_synced(point) || (own != points_.end() && own->stream == point.stream && own->time >= point.time);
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
    static std::atomic<c10::StreamId> taken;
    return c10::Stream(c10::Stream::UNSAFE, {c10::kCUDA, device}, FIRST_STREAM + POOLED_STREAMS + taken++ % OWN_STREAMS);
}

c10::Stream pooled_stream(c10::DeviceIndex device) {
    static std::atomic<c10::StreamId> taken;
    return c10::Stream(c10::Stream::UNSAFE, {c10::kCUDA, device}, FIRST_STREAM + taken++ % POOLED_STREAMS);
}

c10::Stream private_stream(c10::DeviceIndex device) {
    static std::atomic<c10::StreamId> taken;
    return c10::Stream(c10::Stream::UNSAFE, {c10::kCUDA, device}, FIRST_STREAM + POOLED_STREAMS + OWN_STREAMS + taken++);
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
