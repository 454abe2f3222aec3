// A GPU's pool of memory, and copies to and from it.
#include "dsl/core/fail.hpp"
#include "dsl/core/rounding.hpp"
#include "kernels/hip/runtime/gpu.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace weft::detail::hip {
namespace {

/// Copies go through pinned memory, since only those are sure to be asynchronous.
constexpr std::size_t staging_bytes = std::size_t{16} << 20U;
/// The pool keeps at most this part of the device's memory idle.
constexpr std::size_t idle_share = 4;

}  // namespace

Block Gpu::allocate(std::size_t size) {
  // A 4-bit element is stored by way of its 32-bit word.
  const std::size_t room = round_up(std::max<std::int64_t>(static_cast<std::int64_t>(size), 1), 4);
  const Entered entered(*this);
  if (const auto idle = pool_.find(room); idle != pool_.end()) {
    pooled_bytes_ -= room;
    return {pool_.extract(idle).mapped(), {this, room}};
  }
  void* address = nullptr;
  const int status = attempt_with_room(calls::allocate, &address, room);
  if (status == calls::out_of_memory) {
    fail("out of memory on gpu:{}: can't allocate {} bytes of its {}", index_, size,
         hardware_.memory);
  }
  driver_.check(calls::allocate, status);
  return {static_cast<std::byte*>(address), {this, room}};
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
  synchronise();
  pooled_bytes_ = 0;
  for (const auto& [size, address] : std::exchange(pool_, {})) driver_(calls::release, address);
}

std::byte* Gpu::stage(std::size_t size) {
  constexpr std::int64_t alignment = 256;
  if (staging_ == nullptr) {
    void* pinned = nullptr;
    driver_(calls::allocate_pinned, &pinned, staging_bytes, 0);
    staging_ = static_cast<std::byte*>(pinned);
  }
  if (staged_bytes_ + size > staging_bytes) synchronise();
  const std::size_t end = round_up(static_cast<std::int64_t>(staged_bytes_ + size), alignment);
  return staging_ + std::exchange(staged_bytes_, end);
}

void Gpu::upload(std::byte* to, const std::byte* from, std::size_t size) {
  const Entered entered(*this);
  // In parts, so that the device takes one while the host fills the next.
  for (std::size_t done = 0, part = 0; done < size; done += part) {
    part = std::min(size - done, staging_bytes / 8);
    driver_(calls::upload, to + done, std::memcpy(stage(part), from + done, part), part, stream_);
  }
}

void Gpu::download(std::byte* to, std::byte* from, std::size_t size) {
  const Entered entered(*this);
  for (std::size_t done = 0, part = 0; done < size; done += part) {
    part = std::min(size - done, staging_bytes);
    std::byte* pinned = stage(part);
    driver_(calls::download, pinned, from + done, part, stream_);
    synchronise();
    std::memcpy(to + done, pinned, part);
  }
}

void Gpu::copy(std::byte* to, std::byte* from, std::size_t size) {
  const Entered entered(*this);
  driver_(calls::copy, to, from, size, stream_);
}

}  // namespace weft::detail::hip
