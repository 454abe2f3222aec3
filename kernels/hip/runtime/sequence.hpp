// Gives a plan's launches to a GPU: one by one at first, and then as a graph. Where another stream
// has asked to follow one of them, the graph is cut in two, with an event in between.
#pragma once
#include "kernels/hip/runtime/gpu.hpp"

#include <cstddef>
#include <functional>
#include <map>

namespace weft::detail::hip {

/// Whoever uses one has entered its GPU.
class Sequence {
 public:
  /// No graph can hold a loop or a wait.
  Sequence(Gpu& gpu, std::size_t launch_count, bool has_calls);

  void give(const std::function<void(std::size_t first, std::size_t end)>& launch);
  /// The launches have other arguments from now on.
  void forget_graphs();
  /// The point at which the last call has done so many launches. It is null unless this was asked
  /// before that call too.
  Event event_after(std::size_t count);

 private:
  struct Leg {
    bool is_followed = false;
    Owned graph;
    Event done;
  };

  Gpu& gpu_;
  bool may_record_;
  /// With the arguments that the launches have now.
  bool has_run_ = false;
  /// By their ends.
  std::map<std::size_t, Leg> legs_;
};

}  // namespace weft::detail::hip
