// Finds two uses of the same bytes, at least one a write, that nothing puts in order. It goes by the streams' clocks, and so not by luck.
#pragma once

#include <string>

#include "extent.h"
#include "streams.h"

namespace allcheck {

// What a use by a collective knows of that.
struct CollectiveInfo {
    int64_t id;
    // As in "all_reduce(SUM, float32[8]) at train.py:12".
    std::string text;
    // The id of its communicator's own stream, which stands for the communicator.
    int64_t communicator;
    // Whether it runs on that stream, and not on the program's.
    bool is_async;
    // It is pending from its launch until its results are delivered.
    bool is_pending = false;
};

struct Use {
    Point point;
    Extent extent;
    bool writes;
    // A kernel's name, which lasts as long as the process.
    const char *op;
    // Null for a kernel.
    std::shared_ptr<CollectiveInfo> collective;
    // Set if it was of an earlier block, whose memory CUDA's caching allocator could have handed out again as this one.
    bool is_of_freed_block = false;
};

// What noting some uses has found. It is acted on once the lock is free.
class Conflicts {
  public:
    // Reports the first race, and then waits for the collectives whose results the uses need.
    void resolve() const;

  private:
    friend class History;
    std::optional<std::pair<Use, Use>> race_;
    c10::SmallVector<int64_t, 2> needed_;
    bool needs_direct_calls_ = false;
};

// The uses of one block of memory that a later one could race with. Its methods need the lock.
class History {
  public:
    void add(Use use, Conflicts &conflicts);
    // Notes that every pending result is needed, with no use that could race.
    void need_all(Conflicts &conflicts) const;
    // Notes that the storage gives the block up, which races with an async collective: ProcessGroupNCCL keeps a tensor, but not its bytes.
    void add_resize(Point point, Conflicts &conflicts) const;
    // Tensor.record_stream: the allocator keeps the block until the stream is done with it.
    void record_stream(StreamState *stream);

    // These stand for the caching allocator, which hands a freed block to the stream that owned it without waiting for any other.
    void begin(StreamState *owner, size_t size);
    void end(StreamState *owner, size_t size);

    // Whether the program has given the block to NCCL itself.
    bool is_lent = false;

  private:
    c10::SmallVector<Use, 2> uses_;
    std::vector<StreamState *> recorded_;
};

} // namespace allcheck
