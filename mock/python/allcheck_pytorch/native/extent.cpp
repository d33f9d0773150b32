#include "extent.h"

#include <algorithm>

namespace allcheck {

Extent::Extent(const c10::TensorImpl &tensor) {
    int64_t element_size = tensor.itemsize();
    start_ = tensor.storage_offset() * element_size;
    if (tensor.is_non_overlapping_and_dense()) {
        end_ = start_ + tensor.numel() * element_size;
        return;
    }
    element_size_ = element_size;
    end_ = start_ + element_size;
    for (int64_t i = 0; i < tensor.dim(); i++) {
        Dimension dimension{tensor.size(i), tensor.stride(i) * element_size};
        end_ += (dimension.size - 1) * dimension.stride;
        if (dimension.size > 1 && dimension.stride > 0) dimensions_.push_back(dimension);
    }
}

template <class Visit> bool Extent::any_run(Visit visit, size_t dimension, int64_t start) const {
    if (dimension == dimensions_.size()) return visit(start, start + element_size_);
    for (int64_t i = 0; i < dimensions_[dimension].size; i++)
        if (any_run(visit, dimension + 1, start + i * dimensions_[dimension].stride)) return true;
    return false;
}

bool Extent::overlaps(const Extent &other) const {
    if (!may_overlap(other)) return false;
    if (dimensions_.empty() && other.dimensions_.empty()) return true;
    if (dimensions_.empty()) return other.overlaps(*this);
    if (other.dimensions_.empty()) return any_run([&](int64_t start, int64_t end) { return start < other.end_ && other.start_ < end; }, 0, start_);

    int64_t first = std::min(start_, other.start_);
    std::vector<bool> is_own(std::max(end_, other.end_) - first);
    auto at = [&](int64_t byte) { return is_own.begin() + (byte - first); };
    auto mark = [&](int64_t start, int64_t end) {
        std::fill(at(start), at(end), true);
        return false;
    };
    any_run(mark, 0, start_);
    return other.any_run([&](int64_t start, int64_t end) { return std::find(at(start), at(end), true) != at(end); }, 0, other.start_);
}

bool Extent::contains(const Extent &other) const {
    if (dimensions_.empty()) return start_ <= other.start_ && other.end_ <= end_;
    return start_ == other.start_ && element_size_ == other.element_size_ && dimensions_ == other.dimensions_;
}

} // namespace allcheck
