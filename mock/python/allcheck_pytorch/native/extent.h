// Which bytes of its storage a tensor has.
#pragma once

#include <c10/core/TensorImpl.h>

#include <memory>
#include <vector>

namespace allcheck {

class Extent {
  public:
    // All the bytes of any storage.
    Extent() = default;
    // The tensor must have elements.
    explicit Extent(const c10::TensorImpl &tensor);

    // Is quick, and may be true of two that interleave.
    bool may_overlap(const Extent &other) const { return start_ < other.end_ && other.start_ < end_; }
    bool overlaps(const Extent &other) const;
    // May be false of one that has gaps, though it does contain the other.
    bool contains(const Extent &other) const;

  private:
    // Its stride is in bytes.
    struct Dimension {
        int64_t size, stride;
        bool operator==(const Dimension &) const = default;
    };

    // Calls visit with the first byte of each element, and the byte after it, until that returns true. Returns whether it did.
    template <class Visit> bool any_run(Visit visit, size_t dimension, int64_t start) const;

    int64_t start_ = 0, end_ = INT64_MAX;
    // These are set only if it has gaps.
    int64_t element_size_ = 0;
    std::vector<Dimension> dimensions_;
};

} // namespace allcheck
