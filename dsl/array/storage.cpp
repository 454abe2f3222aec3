#include <weft/internal/array/storage.hpp>
#include <weft/internal/core/fail.hpp>

#include <sys/mman.h>

#include <cstring>
#include <functional>
#include <memory>
#include <new>

namespace weft::detail {
namespace {

constexpr std::size_t cache_line = 64, huge_page = std::size_t{2} << 20U;

void copy_axes(const Stored& from, std::int64_t source, const Stored& to, std::int64_t target,
               std::size_t axis) {
  const Type type = from.storage->type;
  const std::span<const Axis> axes = from.shape.axes();
  const bool whole_bytes = facts(type).bits >= 8;
  const bool is_run =
      whole_bytes && axis + 1 == axes.size() && from.strides[axis] == 1 && to.strides[axis] == 1;
  if (axis < axes.size() && !is_run) {
    for (std::int64_t i = 0; i < axes[axis].extent; ++i) {
      copy_axes(from, source + i * from.strides[axis], to, target + i * to.strides[axis], axis + 1);
    }
  } else if (whole_bytes) {
    const std::int64_t size = size_of(type);
    std::memcpy(to.storage->bytes() + target * size, from.storage->bytes() + source * size,
                size * (is_run ? axes[axis].extent : 1));
  } else {
    write_cell(type, to.storage->memory, target, from.read(source));
  }
}

}  // namespace

std::int64_t bytes_for(Type type, std::int64_t count) {
  return facts(type).bits < 8 ? (count + 1) / 2 : count * size_of(type);
}

Storage::Storage(Type element, std::int64_t count) : type(element) { reserve(count); }

Storage::Storage(Type element, void* data, std::int64_t count, Ref<Counted> owner)
    : type(element),
      memory{data, {}},
      size_(bytes_for(element, count)),
      borrowed_(true),
      owner_(std::move(owner)) {}

Storage::~Storage() { ::operator delete(allocation_); }

void Storage::reserve(std::int64_t count) {
  const std::int64_t size = bytes_for(type, count);
  if (size <= size_) return;
  // Large blocks ask for huge pages, which save most page faults and TLB misses.
  const bool large = static_cast<std::size_t>(size) >= 2 * huge_page;
  const std::size_t alignment = large ? huge_page : cache_line;
  std::size_t room = size + alignment;
  void* block = ::operator new(room, std::nothrow);
  if (block == nullptr) fail("out of memory: can't allocate {} bytes", size);
  ::operator delete(std::exchange(allocation_, block));
  memory.base = std::align(alignment, size, block, room);
  size_ = size;
  if (large) madvise(memory.base, size, MADV_HUGEPAGE);
}

void Storage::fill_with_zeros() {
  if (size_ > 0) std::memset(memory.base, 0, size_);
}

bool Storage::overlaps(const Storage& other) const {
  return std::less<>()(bytes(), other.bytes() + other.size_) &&
         std::less<>()(other.bytes(), bytes() + size_);
}

Stored Stored::allocate(Type type, const Shape& shape, Quantisation quantisation) {
  Stored stored{make_ref<Storage>(type, shape.size()), shape, 0, packed_strides(shape)};
  stored.storage->memory.quantisation = quantisation;
  return stored;
}

Stored Stored::zeros(Type type, const Shape& shape) {
  Stored stored = allocate(type, shape);
  stored.storage->fill_with_zeros();
  return stored;
}

void Stored::resize(const Shape& to) {
  storage->reserve(to.size());
  if (shape == to) return;
  shape = to;
  strides = packed_strides(to);
}

std::int64_t Stored::locate(std::span<const std::int64_t> index) const {
  const std::span<const Axis> axes = shape.axes();
  if (index.size() != axes.size())
    fail("shape {} takes {} indices, not {}", shape, axes.size(), index.size());
  std::int64_t place = offset;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (index[axis] < 0 || index[axis] >= axes[axis].extent) {
      fail("index {} is outside axis {} of shape {}", index[axis], axis, shape);
    }
    place += index[axis] * strides[axis];
  }
  return place;
}

void copy_stored(const Stored& from, const Stored& to) {
  const std::int64_t count = from.shape.size(), size = size_of(from.storage->type);
  if (count == 0) return;
  if (facts(from.storage->type).bits >= 8 && are_packed(from.shape, from.strides) &&
      are_packed(from.shape, to.strides)) {
    std::memcpy(to.storage->bytes() + to.offset * size, from.storage->bytes() + from.offset * size,
                count * size);
  } else {
    copy_axes(from, from.offset, to, to.offset, 0);
  }
}

Stored packed_copy(const Stored& from) {
  Stored copy = Stored::allocate(from.storage->type, without_lengths(from.shape),
                                 from.storage->memory.quantisation);
  copy_stored(from, copy);
  return copy;
}

}  // namespace weft::detail
