// Finds regions, and moves other kernels out of their way.
//
//   e =: exp(a0);  v1 =: a2 * 2;  s =:+ e;  a3 =: e / s
//     ->    v1 =: a2 * 2;  in blocks of rows { e =: exp(a0);  s =:+ e;  a3 =: e / s }
#include "dsl/plan/block_shapes.hpp"
#include "dsl/plan/framing.hpp"
#include "dsl/plan/passes.hpp"
#include "dsl/plan/traffic.hpp"

#include <algorithm>
#include <deque>

namespace weft::detail {
namespace {

/// The kernels that may come between two that join. The limits keep the search linear.
constexpr std::size_t longest_wait = 3, longest_wait_for_scores = 16;

class RegionFinder {
 public:
  RegionFinder(Plan& plan, const Blocking& blocking)
      : plan_(plan), blocking_(blocking), accesses_(plan.buffers.size()) {
    count_accesses(plan.kernels, 1, accesses_);
    for (const Check& check : plan.checks)
      for_each_load(check.statement.formula, [&](int buffer) { ++accesses_[buffer]; });
  }

  void run() {
    std::vector<Kernel> all = std::exchange(plan_.kernels, {});
    std::size_t taken = 0;
    // No region spans a check.
    const auto plan_up_to = [&](std::size_t end) {
      while (taken < end) waiting_.push_back(std::move(all[taken++]));
      while (!waiting_.empty()) {
        if (try_to_form_region()) continue;
        plan_.kernels.push_back(std::move(waiting_.front()));
        waiting_.pop_front();
      }
      return plan_.kernels.size();
    };
    for (Check& check : plan_.checks) check.position = plan_up_to(check.position);
    plan_up_to(all.size());
  }

 private:
  enum class Place : std::uint8_t { before, within, head_within, after };

  bool try_to_form_region() {
    if (waiting_.size() < 2 || largest_bytes(plan_, waiting_[0]) < blocking_.least_bytes)
      return false;
    FramedKernels framed(plan_, blocking_, accesses_);
    const std::vector<Place> places = gather(framed);
    if (framed.size() < 2) return false;

    std::vector<Kernel> after;
    for (const Place place : places) {
      Kernel& kernel = waiting_.front();
      switch (place) {
        case Place::before: plan_.kernels.push_back(std::move(kernel)); break;
        case Place::within: break;
        case Place::head_within: after.push_back(kernel.split_off_stores()); break;
        case Place::after: after.push_back(std::move(kernel)); break;
      }
      waiting_.pop_front();
    }
    std::ranges::move(after.rbegin(), after.rend(), std::front_inserter(waiting_));
    auto [kernels, depth] = framed.release();
    add_region(plan_, std::move(kernels), depth, blocking_, accesses_);
    return true;
  }

  /// Where each waiting kernel goes, from the first to the last that joins.
  std::vector<Place> gather(FramedKernels& framed) const {
    std::vector<Place> places;
    std::size_t settled = 0, patience = 0;
    Traffic within, after;
    for (const Kernel& kernel : waiting_) {
      if (places.size() > settled + patience) break;
      const Traffic traffic(plan_, kernel);
      const bool waits = after.must_keep_order_with(traffic);
      Place place = waits || within.must_keep_order_with(traffic) ? Place::after : Place::before;
      if (!waits && framed.add(kernel)) {
        place = Place::within;
        within.add(traffic);
      } else if (!waits && kernel.head && !kernel.stores.empty() &&
                 (blocking_.registers || framed.has_open_scores())) {
        // Scores, and what registers hold, matter more than an epilogue that waits for all blocks.
        Kernel head = kernel;
        const Kernel rest = head.split_off_stores();
        if (framed.add(head)) {
          place = Place::head_within;
          within.add({plan_, head});
          after.add({plan_, rest});
        }
      }
      if (place == Place::after) after.add(traffic);
      places.push_back(place);
      if (place == Place::within || place == Place::head_within) {
        settled = places.size();
        patience = framed.has_open_scores() ? longest_wait_for_scores : longest_wait;
      } else if (makes_scores(plan_, kernel, blocking_)) {
        break;
      }
    }
    places.resize(settled);
    return places;
  }

  Plan& plan_;
  const Blocking& blocking_;
  /// How many each buffer has.
  std::vector<int> accesses_;
  std::deque<Kernel> waiting_;
};

}  // namespace

void form_regions(Plan& plan, const Blocking& blocking) {
  if (plan.kernels.size() > 1) RegionFinder(plan, blocking).run();
}

}  // namespace weft::detail
