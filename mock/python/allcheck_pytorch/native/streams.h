// What runs after what. A kernel runs at once, on the thread that launches it, and only a collective is ever pending.
// So streams hold no work: they are vector clocks, which say what a GPU would have guaranteed.
#pragma once

#include <c10/core/Stream.h>
#include <c10/util/SmallVector.h>

#include <memory>
#include <mutex>
#include <vector>

namespace allcheck {

// Guards all streams, pending collectives and blocks of memory. A function that needs it says so, and any other takes it.
std::mutex &state_lock();

// Counts the process's kernels and collectives.
using Time = int64_t;

struct StreamState;

// A point stands for everything that was issued on a stream up to a time.
struct Point {
    StreamState *stream;
    Time time;
};

// A set of points, with at most one for each stream, in the order of their addresses. Its methods need the lock.
class Clock {
  public:
    // Leaves out what the host has already waited for.
    void add(Point point);
    void add(const Clock &other);
    bool covers(Point point) const;
    const c10::SmallVector<Point, 4> &points() const { return points_; }

  private:
    c10::SmallVector<Point, 4> points_;
};

// It lasts as long as the process. Its methods need the lock.
struct StreamState {
    c10::Stream stream;
    // What its next work runs after, on other streams.
    Clock after;
    // The time of its last work, and that up to which the host has waited for it.
    Time last_issued = 0, synced = 0;

    // Returns the point of new work.
    Point issue();
    // Returns all that an event which is recorded now would wait for.
    Clock end();
    bool runs_after(Point point) const;
};

constexpr int MAX_DEVICES = 127;

// These are the calling thread's.
c10::DeviceIndex &current_device();
c10::Stream current_stream(c10::DeviceIndex device);
void set_current_stream(c10::Stream stream);

// A program's streams come from a far larger pool than on CUDA, so that two are not one by luck. A future's callbacks take the second kind.
c10::Stream new_stream(c10::DeviceIndex device);
c10::Stream pooled_stream(c10::DeviceIndex device);
// Returns one that is in neither pool, and so is never handed out again.
c10::Stream private_stream(c10::DeviceIndex device);
// Needs the lock.
StreamState &state_of(c10::Stream stream);

Clock end_of(c10::Stream stream);
Clock end_of_device(c10::DeviceIndex device);
void make_stream_wait(c10::Stream stream, const Clock &clock);

// Both let the host know that all in the clock is done: the first once that is so, and the second only if it is so already.
void make_host_wait(const Clock &clock);
bool query(const Clock &clock);

// A collective that the hub has, and whose results have yet to be delivered.
struct Pending {
    int64_t id;
    Point point;
};

// Oldest first. Needs the lock.
std::vector<Pending> &pending_collectives();

} // namespace allcheck
