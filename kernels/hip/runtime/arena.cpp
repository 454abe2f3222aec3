#include "kernels/hip/runtime/arena.hpp"

#include <set>

namespace weft::detail::hip {
namespace {

/// The runtime's lock guards it. Never destroyed, since a routine may be a global.
std::set<Arena*>& all_arenas() {
  static auto* const arenas = new std::set<Arena*>;
  return *arenas;
}

}  // namespace

Arena::Arena(Gpu& gpu, std::size_t size, Block block)
    : gpu_(gpu), size_(size), block_(std::move(block)) {
  const auto lock = lock_runtime();
  all_arenas().insert(this);
}

Arena::~Arena() {
  const auto lock = lock_runtime();
  all_arenas().erase(this);
}

std::byte* Arena::take() {
  if (!block_ && size_ > 0) block_ = gpu_.pool().allocate(size_);
  is_taken_ = true;
  return block_.get();
}

void Arena::take_back_resting(const Gpu& gpu) {
  const auto lock = lock_runtime();
  for (Arena* arena : all_arenas())
    if (&arena->gpu_ == &gpu && !arena->is_taken_) arena->block_.reset();
}

}  // namespace weft::detail::hip
