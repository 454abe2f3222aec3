#include "kernels/hip/runtime/stream.hpp"
#include "dsl/core/fail.hpp"
#include "dsl/core/rounding.hpp"
#include "kernels/hip/runtime/gpu.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace weft::detail::hip {

Stream::Stream(const Gpu& gpu) : gpu_(gpu), driver_(gpu.driver()) {
  const Gpu::Entered entered(gpu);
  driver_(calls::create_stream, &handle_, calls::non_blocking_stream);
}

Event Stream::mark() {
  calls::Handle made = nullptr;
  driver_(calls::create_event, &made, calls::untimed_event);
  Event event(made, [this](calls::Handle done) {
    clean_up([&] {
      const Gpu::Entered entered(gpu_);
      driver_(calls::destroy_event, done);
    });
  });
  driver_(calls::record_event, made, handle_);
  return event;
}

void Stream::follow(const Event& event) { driver_(calls::follow_event, handle_, event.get(), 0); }

void Stream::wait() {
  driver_(calls::synchronise, handle_);
  part_ends_ = {};
}

std::byte* Stream::stage(std::size_t size) {
  constexpr std::int64_t alignment = 256;
  if (ring_ == nullptr) {
    void* pinned = nullptr;
    const int status = driver_.attempt(calls::allocate_pinned, &pinned, part_count * part_bytes, 0);
    if (status == calls::out_of_memory) {
      fail("{} failed: the host can't pin {} bytes. Free some of its memory, or raise ulimit -l",
           driver_.name_of(calls::allocate_pinned), part_count * part_bytes);
    }
    driver_.check(calls::allocate_pinned, status);
    ring_ = static_cast<std::byte*>(pinned);
  }
  if (staged_bytes_ + size > part_bytes) {
    const std::size_t next = (part_ + 1) % part_count;
    part_ends_[part_] = mark();
    if (part_ends_[next]) driver_(calls::wait_for_event, part_ends_[next].get());
    part_ = next;
    staged_bytes_ = 0;
  }
  const std::size_t end = round_up(static_cast<std::int64_t>(staged_bytes_ + size), alignment);
  return ring_ + part_ * part_bytes + std::exchange(staged_bytes_, end);
}

void Stream::upload(std::byte* to, const std::byte* from, std::size_t size) {
  for (std::size_t done = 0, part = 0; done < size; done += part) {
    part = std::min(size - done, part_bytes);
    driver_(calls::upload, to + done, std::memcpy(stage(part), from + done, part), part, handle_);
  }
}

void Stream::download(std::byte* to, std::byte* from, std::size_t size) {
  for (std::size_t done = 0, part = 0; done < size; done += part) {
    part = std::min(size - done, part_bytes);
    std::byte* pinned = stage(part);
    driver_(calls::download, pinned, from + done, part, handle_);
    wait();
    std::memcpy(to + done, pinned, part);
  }
}

void Stream::copy(std::byte* to, std::byte* from, std::size_t size) {
  driver_(calls::copy, to, from, size, handle_);
}

void Stream::fill_with_zeros(std::byte* to, std::size_t size) {
  driver_(calls::fill, to, 0, size, handle_);
}

}  // namespace weft::detail::hip
