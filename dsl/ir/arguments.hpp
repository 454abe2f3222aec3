// The memory that one call gives to a program's argument buffers.
#pragma once
#include "dsl/core/storage.hpp"

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace weft::detail {

struct BufferArgument {
  Storage* storage = nullptr;
  /// The storage's element that is the buffer's first. It lies at a whole byte.
  std::int64_t start = 0;

  std::int64_t start_byte() const { return start == 0 ? 0 : bytes_for(storage->type, start); }
  Memory on_host(Intent intent) const {
    const Memory& whole = storage->on_host(intent);
    return {static_cast<std::byte*>(whole.base) + start_byte(), whole.quantisation};
  }
};

class Arguments {
 public:
  /// Gives a buffer memory, and keeps that alive.
  void hold(int buffer, Ref<Storage> storage, std::int64_t start = 0) {
    lend(buffer, {storage.get(), start});
    held_.push_back(std::move(storage));
  }
  /// Gives it memory that the caller keeps alive for the call.
  void lend(int buffer, BufferArgument argument) {
    if (buffer >= std::ssize(by_buffer_)) by_buffer_.resize(buffer + 1);
    by_buffer_[buffer] = argument;
  }
  /// From now on, this storage is only lent.
  void let_go(const Storage* storage) {
    std::erase_if(held_, [&](const Ref<Storage>& held) { return held.get() == storage; });
  }

  /// Its storage is null if it has been given none.
  BufferArgument operator[](int buffer) const {
    return buffer < std::ssize(by_buffer_) ? by_buffer_[buffer] : BufferArgument();
  }
  /// By buffer.
  std::span<const BufferArgument> all() const { return by_buffer_; }

 private:
  std::vector<BufferArgument> by_buffer_;
  std::vector<Ref<Storage>> held_;
};

}  // namespace weft::detail
