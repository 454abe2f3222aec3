// The memory behind arrays and tensors, and a strided view of it.
#pragma once
#include <weft/core/ref.hpp>
#include <weft/internal/core/convert.hpp>
#include <weft/internal/shape/dimensions.hpp>

#include <cstddef>
#include <cstdint>
#include <span>

namespace weft::detail {

std::int64_t bytes_for(Type type, std::int64_t count);

class Storage final : public Counted {
 public:
  /// Owns memory, aligned to 64 bytes and not yet written.
  Storage(Type element, std::int64_t count);
  /// Borrows it.
  Storage(Type element, void* data, std::int64_t count, Ref<Counted> owner);
  ~Storage() override;

  /// Grows if need be, and then keeps no contents. Plans hold the Storage, so they see the move.
  void reserve(std::int64_t count);
  void fill_with_zeros();
  bool overlaps(const Storage& other) const;
  bool borrowed() const { return borrowed_; }
  std::byte* bytes() const { return static_cast<std::byte*>(memory.base); }

  const Type type;
  Memory memory;

 private:
  std::int64_t size_ = 0;
  void* allocation_ = nullptr;
  bool borrowed_ = false;
  Ref<Counted> owner_;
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
  Cell read(std::int64_t place) const { return read_cell(storage->type, storage->memory, place); }
};

/// Copies the elements' bits between views of one type and the same extents. Allocates nothing.
void copy_stored(const Stored& from, const Stored& to);
Stored packed_copy(const Stored& from);

}  // namespace weft::detail
