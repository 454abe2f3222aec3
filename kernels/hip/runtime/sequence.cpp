#include "kernels/hip/runtime/sequence.hpp"

#include <iterator>

namespace weft::detail::hip {

Sequence::Sequence(Gpu& gpu, std::size_t launch_count, bool has_calls)
    : gpu_(gpu),
      may_record_(launch_count > 1 && !has_calls && gpu.hardware().has_graphs),
      legs_{{launch_count, {}}} {}

void Sequence::give(const std::function<void(std::size_t, std::size_t)>& launch) {
  // All are recorded before any runs, so that a lack of memory for one changes no value.
  for (std::size_t first = 0; auto& entry : legs_) {
    Leg& leg = entry.second;
    leg.done.reset();
    // A graph pays from the second call with the same addresses, so what runs once makes none.
    if (may_record_ && has_run_ && !leg.graph)
      leg.graph = gpu_.record([&] { launch(first, entry.first); });
    first = entry.first;
  }
  for (std::size_t first = 0; auto& [end, leg] : legs_) {
    if (leg.graph) {
      gpu_.replay(leg.graph);
    } else {
      launch(first, end);
    }
    if (leg.is_followed) leg.done = gpu_.stream().mark();
    first = end;
  }
  has_run_ = true;
}

void Sequence::forget_graphs() {
  for (auto& [end, leg] : legs_) leg.graph.reset();
  has_run_ = false;
}

Event Sequence::event_after(std::size_t count) {
  const auto [entry, is_new] = legs_.try_emplace(count);
  if (is_new) std::next(entry)->second.graph.reset();
  entry->second.is_followed = true;
  return entry->second.done;
}

}  // namespace weft::detail::hip
