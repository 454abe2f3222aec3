// The memory behind arrays and tensors, and a strided view of it.
#pragma once
#include <weft/core/ref.hpp>
#include "dsl/core/convert.hpp"
#include "dsl/core/dimensions.hpp"
#include "dsl/core/rounding.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <source_location>
#include <span>

namespace weft::detail {

std::int64_t bytes_for(Type type, std::int64_t count);
void check_scale(const Quantisation& quantisation);

/// To `overwrite` is to write every byte before reading any.
enum class Intent : std::uint8_t { read, write, overwrite };

class Storage;

/// A storage's copies on GPUs. While one of them is newer, the host's memory is stale.
class Mirror {
 public:
  virtual ~Mirror() = default;
  virtual void bring_to_host(Intent intent) = 0;
  /// Makes at least these bytes of the host's memory current.
  virtual void peek(std::int64_t first, std::int64_t count) = 0;
  /// Fills `to` with the bytes from `first` on, unless the host has them anyway.
  virtual bool copy_on_device(std::int64_t first, Storage& to) = 0;
};

class Storage final : public Counted {
 public:
  /// Owns memory, aligned to 64 bytes and not yet written.
  Storage(Type element, std::int64_t count);
  /// Borrows it.
  Storage(Type element, void* data, std::int64_t count, Ref<Counted> owner);
  ~Storage() override;

  /// Grows if need be, and then keeps no contents. Plans hold the Storage, so they see the move.
  /// If `zeroed`, it grows to zeros, which in a large block take no memory until they are used.
  void reserve(std::int64_t count, bool zeroed = false);
  void fill_with_zeros();
  bool overlaps(const Storage& other) const;
  bool borrowed() const { return borrowed_; }
  void require_writable(std::source_location where = {}) const;
  std::int64_t byte_count() const { return size_; }

  /// The host's memory, made current. It stays so until a GPU next writes to this storage.
  const Memory& on_host(Intent intent) const {
    if (Mirror* copies = mirror.load(std::memory_order_acquire)) copies->bring_to_host(intent);
    return memory;
  }
  std::byte* bytes(Intent intent = Intent::write) const {
    return static_cast<std::byte*>(on_host(intent).base);
  }
  /// The same, but only one element need be current.
  const Memory& on_host_at(std::int64_t place) const;
  /// For a pointer that is kept: from now on, the host's memory is current after every call.
  std::byte* lend();
  bool is_lent() const { return lent_.load(std::memory_order_relaxed); }

  static constexpr int on_no_gpu = -1;

  const Type type;
  /// Unless no GPU can have seen this storage, reach the elements through `on_host`.
  Memory memory;
  /// Owned. The GPU runtime makes it.
  std::atomic<Mirror*> mirror = nullptr;
  /// The GPU that the user has put it on.
  int home = on_no_gpu;
  /// It is frozen, or the user's const data.
  bool read_only = false;

 private:
  std::int64_t size_ = 0;
  std::unique_ptr<void, void (*)(void*)> allocation_{nullptr, nullptr};
  bool borrowed_ = false;
  std::atomic<bool> lent_ = false;
  Ref<Counted> owner_;
  /// Has one whole cache line in it, which saves a small array an allocation.
  std::byte small_room_[2 * cache_line_bytes - alignof(Ref<Counted>)];
};

struct Stored {
  Ref<Storage> storage;
  Shape shape;
  std::int64_t offset = 0;
  Strides strides;

  /// Packed, and not yet written.
  static Stored allocate(Type type, const Shape& shape, Quantisation quantisation = {});
  static Stored zeros(Type type, const Shape& shape);

  /// Makes this a packed array of that shape, in the same Storage. Allocates only to grow.
  void resize(const Shape& to);
  /// Checks the index.
  std::int64_t locate(std::span<const std::int64_t> index) const;
  Cell read(std::int64_t place) const {
    return read_cell(storage->type, storage->on_host_at(place), place);
  }
};

/// Copies the elements' bits between views of one type and the same extents. On the host, it
/// allocates nothing.
void copy_stored(const Stored& from, const Stored& to);
/// That of groups, which are never viewed in part, is of floats.
Stored packed_copy(const Stored& from);

}  // namespace weft::detail
