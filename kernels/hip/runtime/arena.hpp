// A plan's temporaries on a GPU. They hold nothing between calls, so a full GPU takes them back.
#pragma once
#include "kernels/hip/runtime/gpu.hpp"

#include <cstddef>

namespace weft::detail::hip {

class Arena {
 public:
  Arena(Gpu& gpu, std::size_t size);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// Its address, which holds until `rest`. It moves only if the GPU has been full since.
  std::byte* take();
  /// Once a call's launches have been given.
  void rest() { is_taken_ = false; }

  /// Puts the blocks of those that rest in the GPU's pool.
  static void take_back_resting(const Gpu& gpu);

 private:
  Gpu& gpu_;
  std::size_t size_;
  Block block_;
  bool is_taken_ = false;
};

}  // namespace weft::detail::hip
