#include "races.h"

#include <algorithm>
#include <deque>

#include "direct_calls.h"
#include "python.h"

namespace allcheck {

// Past these, the oldest are forgotten. That can only hide a race.
constexpr size_t MAX_USES = 128;
constexpr size_t MAX_FREED_BLOCKS = 64;

// A block that was freed while another stream than its owner might still use it.
struct FreedBlock {
    StreamState *owner;
    size_t size;
    Use use;
};

static auto &freed_blocks = *new std::deque<FreedBlock>;

static bool has_pending_result(const Use &use) { return use.writes && use.collective && use.collective->is_pending; }

// NCCL runs a communicator's calls in order, whatever their streams (ncclLaunchPrepare, in its enqueue.cc).
static bool share_communicator(const Use &a, const Use &b) {
    return a.collective && b.collective && a.collective->communicator == b.collective->communicator;
}

static RacingUse describe(const Use &use) {
    const CollectiveInfo *collective = use.collective.get();
    return {
        .what = collective != nullptr ? collective->text.c_str() : use.op,
        .stream = use.point.stream->stream.id(),
        .is_collective = collective != nullptr,
        .is_async = collective != nullptr && collective->is_async,
        .writes = use.writes,
    };
}

void Conflicts::resolve() const {
    if (race_) {
        RacingUse earlier = describe(race_->first), later = describe(race_->second);
        python.report_race(&earlier, &later, race_->first.is_of_freed_block);
    }
    for (int64_t id : needed_) finish_collective(id, true);
    if (needs_direct_calls_) await_direct_calls();
}

void History::add(Use use, Conflicts &conflicts) {
    conflicts.needs_direct_calls_ |= is_lent;
    auto is_outdated = [&](const Use &earlier) {
        bool is_same_collective = use.collective && use.collective == earlier.collective;
        if (is_same_collective) return false;
        bool may_conflict = (earlier.writes || use.writes) && earlier.extent.may_overlap(use.extent);
        // A call on other tensors does not stand in for work.wait(), which torch demands.
        if (may_conflict && share_communicator(earlier, use)) use.point.stream->after.add(earlier.point);
        bool is_ordered = use.point.stream->runs_after(earlier.point);
        bool is_race = may_conflict && !is_ordered && earlier.extent.overlaps(use.extent);
        if (is_race && !conflicts.race_) conflicts.race_.emplace(earlier, use);
        if (has_pending_result(earlier)) {
            if (may_conflict && (is_ordered || is_race)) conflicts.needed_.push_back(earlier.collective->id);
            return false;
        }
        // Whatever races with the earlier use from now on races with this one too.
        bool is_replaced = is_ordered && (use.writes || !earlier.writes) && use.extent.contains(earlier.extent);
        return is_replaced || earlier.is_of_freed_block || earlier.point.time <= earlier.point.stream->synced;
    };
    uses_.erase(std::remove_if(uses_.begin(), uses_.end(), is_outdated), uses_.end());
    if (uses_.size() >= MAX_USES) {
        auto oldest = std::find_if(uses_.begin(), uses_.end(), [](const Use &earlier) { return !earlier.collective; });
        if (oldest != uses_.end()) uses_.erase(oldest);
    }
    uses_.push_back(std::move(use));
}

void History::need_all(Conflicts &conflicts) const {
    for (const Use &use : uses_)
        if (has_pending_result(use)) conflicts.needed_.push_back(use.collective->id);
}

void History::add_resize(Point point, Conflicts &conflicts) const {
    auto is_running = [&](const Use &use) { return use.collective && use.collective->is_async && !point.stream->runs_after(use.point); };
    auto running = std::find_if(uses_.begin(), uses_.end(), is_running);
    if (running != uses_.end() && recorded_.empty()) conflicts.race_.emplace(*running, Use{point, Extent(), true, "the storage's resize_", nullptr});
}

void History::record_stream(StreamState *stream) {
    if (std::find(recorded_.begin(), recorded_.end(), stream) == recorded_.end()) recorded_.push_back(stream);
}

void History::begin(StreamState *owner, size_t size) {
    if (freed_blocks.empty()) return;
    std::erase_if(freed_blocks, [](const FreedBlock &freed) { return freed.owner->runs_after(freed.use.point); });
    auto fits = [&](const FreedBlock &freed) { return freed.owner == owner && freed.size == size; };
    auto reused = std::find_if(freed_blocks.begin(), freed_blocks.end(), fits);
    if (reused == freed_blocks.end()) return;
    uses_.push_back(std::move(reused->use));
    freed_blocks.erase(reused);
}

void History::end(StreamState *owner, size_t size) {
    // ProcessGroupNCCL keeps the tensors of an async collective alive itself.
    auto is_kept_for = [&](const Use &use) {
        bool is_recorded = std::find(recorded_.begin(), recorded_.end(), use.point.stream) != recorded_.end();
        return is_recorded || (use.collective && use.collective->is_async);
    };
    auto may_be_running = [&](const Use &use) { return !owner->runs_after(use.point) && !is_kept_for(use); };
    auto running = std::find_if(uses_.begin(), uses_.end(), may_be_running);
    if (running == uses_.end()) return;
    // A recorded stream holds the block back until all that it runs after is done, too.
    if (std::any_of(recorded_.begin(), recorded_.end(), [&](StreamState *stream) { return stream->runs_after(running->point); })) return;
    if (freed_blocks.size() == MAX_FREED_BLOCKS) freed_blocks.pop_front();
    freed_blocks.push_back({owner, size, *running});
    freed_blocks.back().use.is_of_freed_block = true;
}

} // namespace allcheck
