#include "kernels/hip/runtime/pool.hpp"
#include "dsl/core/fail.hpp"
#include "dsl/core/rounding.hpp"
#include "kernels/hip/runtime/arena.hpp"
#include "kernels/hip/runtime/gpu.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail::hip {
namespace {

/// At most this part of the device's memory is kept idle.
constexpr std::size_t idle_share = 4;

}  // namespace

Block Pool::allocate_if_room(std::size_t size) {
  // A 4-bit element is stored by way of its 32-bit word.
  const std::size_t room = round_up(std::max<std::int64_t>(static_cast<std::int64_t>(size), 1), 4);
  const Gpu::Entered entered(gpu_);
  if (const auto idle = idle_.find(room); idle != idle_.end()) {
    // Kernels may still be waiting to use it.
    gpu_.follow_kernels();
    idle_bytes_ -= room;
    return {idle_.extract(idle).mapped(), {this, room}};
  }
  void* address = nullptr;
  int status = gpu_.driver().attempt(calls::allocate, &address, room);
  if (status == calls::out_of_memory) {
    empty();
    status = gpu_.driver().attempt(calls::allocate, &address, room);
  }
  if (status == calls::out_of_memory) return {};
  gpu_.driver().check(calls::allocate, status);
  allocated_bytes_ += room;
  return {static_cast<std::byte*>(address), {this, room}};
}

Block Pool::allocate(std::size_t size) {
  const Gpu::Entered entered(gpu_);
  if (Block block = allocate_if_room(size)) return block;
  Arena::take_back_resting(gpu_);
  if (Block block = allocate_if_room(size)) return block;
  fail_for_room(fmt::format("can't allocate {} bytes", size));
}

void Pool::empty() {
  const Gpu::Entered entered(gpu_);
  gpu_.wait();
  allocated_bytes_ -= std::exchange(idle_bytes_, 0);
  for (const auto& [size, address] : std::exchange(idle_, {}))
    gpu_.driver()(calls::release, address);
}

void Pool::fail_for_room(const std::string& what) const {
  fail(
      "out of memory on gpu:{}: {}, while this program holds {} of its {} bytes. Use a smaller "
      "batch or model, drop the arrays that are no longer needed, or stop other programs on it",
      gpu_.index(), what, allocated_bytes_, gpu_.hardware().memory);
}

void BackToPool::operator()(std::byte* address) const {
  clean_up([&] {
    const auto lock = lock_runtime();
    pool->idle_.emplace(size, address);
    pool->idle_bytes_ += size;
    if (pool->idle_bytes_ > pool->gpu_.hardware().memory / idle_share) pool->empty();
  });
}

}  // namespace weft::detail::hip
