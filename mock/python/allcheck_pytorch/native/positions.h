// Finds the position that has been noted for an address.
#pragma once

#include <c10/util/SmallVector.h>

#include <optional>
#include <unordered_map>

namespace allcheck {

// Most calls have a few tensors, for which it allocates nothing. An optimizer's call may have thousands.
class Positions {
  public:
    void add(const void *address, size_t position) {
        if (first_.size() < FEW) first_.emplace_back(address, position);
        else rest_.emplace(address, position);
    }

    std::optional<size_t> find(const void *address) const {
        for (const auto &[known, position] : first_)
            if (known == address) return position;
        if (rest_.empty()) return std::nullopt;
        auto found = rest_.find(address);
        return found != rest_.end() ? std::optional(found->second) : std::nullopt;
    }

  private:
    static constexpr size_t FEW = 24;
    c10::SmallVector<std::pair<const void *, size_t>, FEW> first_;
    std::unordered_map<const void *, size_t> rest_;
};

} // namespace allcheck
