// Keeps the plans that were used last.
#pragma once
#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>

namespace weft::detail {

/// A `Plan` has `held_bytes()`.
template <class Key, class Plan>
class PlanCache {
 public:
  /// Without a number, the limit is on their memory.
  explicit PlanCache(std::optional<std::int64_t> max_plans) : max_plans_(max_plans) {}

  /// Allocates nothing if the plan is there. Otherwise `make` gives a pointer to it.
  template <class Make>
  Plan& find(const Key& key, Make make) {
    auto known = entries_.find(key);
    if (known == entries_.end()) {
      std::unique_ptr<Plan> plan = make();
      const std::int64_t bytes = plan->held_bytes();
      known = entries_.emplace(key, Entry{std::move(plan), bytes}).first;
      bytes_ += bytes;
    }
    known->second.last_use = ++uses_;
    while (is_too_full()) drop_least_recent();
    return *known->second.plan;
  }

  void clear() {
    entries_.clear();
    bytes_ = 0;
  }

 private:
  struct Entry {
    std::unique_ptr<Plan> plan;
    std::int64_t bytes;
    std::uint64_t last_use = 0;
  };

  bool is_too_full() const {
    // Two, so that an epoch's short last batch never costs the usual batch its plan.
    constexpr std::int64_t most_bytes = 128'000'000, least_plans = 2;
    const std::int64_t count = std::ssize(entries_);
    return max_plans_ ? count > *max_plans_ : bytes_ > most_bytes && count > least_plans;
  }

  void drop_least_recent() {
    const auto oldest = std::ranges::min_element(
        entries_, {}, [](const auto& entry) { return entry.second.last_use; });
    bytes_ -= oldest->second.bytes;
    entries_.erase(oldest);
  }

  std::optional<std::int64_t> max_plans_;
  std::map<Key, Entry> entries_;
  std::int64_t bytes_ = 0;
  std::uint64_t uses_ = 0;
};

}  // namespace weft::detail
