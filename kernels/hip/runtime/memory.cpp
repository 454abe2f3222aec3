// A GPU's pool of memory, and copies to and from it.
#include "dsl/core/fail.hpp"
#include "dsl/core/rounding.hpp"
#include "kernels/hip/runtime/arena.hpp"
#include "kernels/hip/runtime/gpu.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail::hip {
namespace {

/// The pool keeps at most this part of the device's memory idle.
constexpr std::size_t idle_share = 4;

}  // namespace

Block Gpu::allocate_if_room(std::size_t size) {
  // A 4-bit element is stored by way of its 32-bit word.
  const std::size_t room = round_up(std::max<std::int64_t>(static_cast<std::int64_t>(size), 1), 4);
  const Entered entered(*this);
  if (const auto idle = pool_.find(room); idle != pool_.end()) {
    // Kernels may still be waiting to use it.
    if (is_aside_) stream_aside_.follow(stream_.mark());
    pooled_bytes_ -= room;
    return {pool_.extract(idle).mapped(), {this, room}};
  }
  void* address = nullptr;
  int status = driver_.attempt(calls::allocate, &address, room);
  if (status == calls::out_of_memory) {
    empty_pool();
    status = driver_.attempt(calls::allocate, &address, room);
  }
  if (status == calls::out_of_memory) return {};
  driver_.check(calls::allocate, status);
  allocated_bytes_ += room;
  return {static_cast<std::byte*>(address), {this, room}};
}

Block Gpu::allocate(std::size_t size) {
  const Entered entered(*this);
  if (Block block = allocate_if_room(size)) return block;
  Arena::take_back_resting(*this);
  if (Block block = allocate_if_room(size)) return block;
  fail_for_room(fmt::format("can't allocate {} bytes", size));
}

void Gpu::require_room(const char* function, const std::function<int()>& attempt) {
  int status = attempt();
  if (status == calls::out_of_memory && !is_recording_) {
    Arena::take_back_resting(*this);
    empty_pool();
    status = attempt();
  }
  if (status == calls::out_of_memory) fail_for_room(fmt::format("{} failed", function));
  driver_.check(function, status);
}

void Gpu::fail_for_room(const std::string& what) const {
  fail(
      "out of memory on gpu:{}: {}, while this program holds {} of its {} bytes. Use a smaller "
      "batch or model, drop the arrays that are no longer needed, or stop other programs on it",
      index_, what, allocated_bytes_, hardware_.memory);
}

void BackToPool::operator()(std::byte* address) const {
  clean_up([&] {
    const auto lock = lock_runtime();
    gpu->pool_.emplace(size, address);
    gpu->pooled_bytes_ += size;
    if (gpu->pooled_bytes_ > gpu->hardware_.memory / idle_share) gpu->empty_pool();
  });
}

void Gpu::empty_pool() {
  const Entered entered(*this);
  wait();
  allocated_bytes_ -= std::exchange(pooled_bytes_, 0);
  for (const auto& [size, address] : std::exchange(pool_, {})) driver_(calls::release, address);
}

void Gpu::upload(std::byte* to, const std::byte* from, std::size_t size) {
  const Entered entered(*this);
  stream().upload(to, from, size);
}

void Gpu::download(std::byte* to, std::byte* from, std::size_t size) {
  if (size == 0) return;
  const Entered entered(*this);
  stream_.download(to, from, size);
  destroy_retired();
  verdicts_->collect();
}

void Gpu::copy(std::byte* to, std::byte* from, std::size_t size) {
  const Entered entered(*this);
  stream().copy(to, from, size);
}

}  // namespace weft::detail::hip
