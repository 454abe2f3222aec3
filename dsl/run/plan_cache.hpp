// Keeps the plans that were used last.
#pragma once
#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include <cstdint>
#include <list>
#include <memory>
#include <optional>

namespace weft::detail {

/// A `Key` has `hash_value`, and a `Plan` has `held_bytes()`.
template <class Key, class Plan>
class PlanCache {
 public:
  /// A number of plans, if it is given, replaces the limit on their memory.
  explicit PlanCache(std::int64_t max_bytes, std::optional<std::int64_t> max_plans = {})
      : max_bytes_(max_bytes), max_plans_(max_plans) {}

  /// Null if it isn't there. Allocates nothing.
  Plan* find(const Key& key) {
    if (!entries_.empty() && entries_.front().key == key) return entries_.front().plan.get();
    const auto known = places_.find(&key);
    if (known == places_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, known->second);
    return known->second->plan.get();
  }

  /// Replaces any plan that has this key.
  Plan& add(const Key& key, std::unique_ptr<Plan> plan) {
    if (const auto known = places_.find(&key); known != places_.end()) drop(known->second);
    const std::int64_t bytes = plan->held_bytes();
    // Apart at first, so that running out of memory leaves the cache whole.
    Entries added;
    added.push_back({key, std::move(plan), bytes});
    places_.emplace(&added.front().key, added.begin());
    entries_.splice(entries_.begin(), added);
    bytes_ += bytes;
    while (is_too_full()) drop(std::prev(entries_.end()));
    return *entries_.front().plan;
  }

  void clear() {
    places_.clear();
    entries_.clear();
    bytes_ = 0;
  }

 private:
  struct Entry {
    Key key;
    std::unique_ptr<Plan> plan;
    std::int64_t bytes;
  };
  using Entries = std::list<Entry>;

  /// Hashes and compares the keys that are pointed to.
  struct ByKey {
    std::size_t operator()(const Key* key) const { return boost::hash<Key>()(*key); }
    bool operator()(const Key* a, const Key* b) const { return *a == *b; }
  };

  bool is_too_full() const {
    // Two, so that an epoch's short last batch never costs the usual batch its plan.
    constexpr std::int64_t least_plans = 2;
    const std::int64_t count = std::ssize(entries_);
    return max_plans_ ? count > *max_plans_ : bytes_ > max_bytes_ && count > least_plans;
  }

  void drop(typename Entries::iterator entry) {
    bytes_ -= entry->bytes;
    places_.erase(&entry->key);
    entries_.erase(entry);
  }

  std::int64_t max_bytes_, bytes_ = 0;
  std::optional<std::int64_t> max_plans_;
  /// The most recently used comes first.
  Entries entries_;
  boost::unordered_flat_map<const Key*, typename Entries::iterator, ByKey, ByKey> places_;
};

}  // namespace weft::detail
