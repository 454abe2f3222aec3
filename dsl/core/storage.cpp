#include "dsl/core/storage.hpp"
#include "dsl/core/fail.hpp"
#include "dsl/core/groups.hpp"
#include "dsl/core/rounding.hpp"

#include <sys/mman.h>

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>
#include <new>

namespace weft::detail {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20U;
constexpr std::int64_t least_lazy_bytes = 1 << 20;

/// Whether or not it is current.
std::byte* start_of(const Storage& storage) { return static_cast<std::byte*>(storage.memory.base); }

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
    std::memcpy(start_of(*to.storage) + target * size, start_of(*from.storage) + source * size,
                size * (is_run ? axes[axis].extent : 1));
  } else {
    write_cell(type, to.storage->memory, target, from.read(source));
  }
}

}  // namespace

std::int64_t bytes_for(Type type, std::int64_t count) {
  return is_nibble(type) ? (count + 1) / 2 : count * size_of(type);
}

void check_scale(const Quantisation& quantisation) {
  if (!(quantisation.scale > 0) || std::isinf(quantisation.scale))
    fail("a quantisation's scale must be positive and finite, not {}", quantisation.scale);
}

Storage::Storage(Type element, std::int64_t count) : type(element) { reserve(count); }

Storage::Storage(Type element, void* data, std::int64_t count, Ref<Counted> owner)
    : type(element),
      memory{data, {}},
      size_(bytes_for(element, count)),
      borrowed_(true),
      lent_(true),
      owner_(std::move(owner)) {}

Storage::~Storage() { delete mirror.load(); }

void Storage::reserve(std::int64_t count, bool zeroed) {
  const std::int64_t size = bytes_for(type, count);
  if (size <= size_) return;
  // Large blocks ask for huge pages, which save most page faults and TLB misses.
  const bool large = static_cast<std::size_t>(size) >= 2 * huge_page;
  const std::size_t alignment = large ? huge_page : cache_line_bytes;
  const bool is_small = size <= cache_line_bytes;
  std::size_t room = is_small ? sizeof small_room_ : size + alignment;
  const bool is_lazy = zeroed && size >= least_lazy_bytes;
  void* block = is_small  ? small_room_
                : is_lazy ? std::calloc(room, 1)
                          : ::operator new(room, std::nothrow);
  if (block == nullptr) fail("out of memory: can't allocate {} bytes", size);
  if (mirror.load(std::memory_order_relaxed) != nullptr) delete mirror.exchange(nullptr);
  void (*const release)(void*) = [](void* own) { ::operator delete(own); };
  if (!is_small) allocation_ = {block, is_lazy ? std::free : release};
  memory.base = std::align(alignment, size, block, room);
  size_ = size;
  if (large) madvise(memory.base, size, MADV_HUGEPAGE);
  if (zeroed && !is_lazy) std::memset(memory.base, 0, size);
}

void Storage::fill_with_zeros() {
  if (size_ > 0) std::memset(bytes(Intent::overwrite), 0, size_);
}

bool Storage::overlaps(const Storage& other) const {
  return std::less<>()(start_of(*this), start_of(other) + other.size_) &&
         std::less<>()(start_of(other), start_of(*this) + size_);
}

void Storage::require_writable(std::source_location where) const {
  if (!read_only) return;
  fail("{}a frozen tensor or a view of const data can't be written to; write to a copy of it",
       line_prefix(where));
}

const Memory& Storage::on_host_at(std::int64_t place) const {
  if (Mirror* copies = mirror.load(std::memory_order_acquire);
      copies != nullptr && !is_grouped(type))
    copies->peek(is_nibble(type) ? place / 2 : place * size_of(type), size_of(type));
  return memory;
}

std::byte* Storage::lend() {
  lent_.store(true, std::memory_order_relaxed);
  return bytes();
}

Stored Stored::allocate(Type type, const Shape& shape, Quantisation quantisation) {
  Stored stored{make_ref<Storage>(type, shape.size()), shape, 0, packed_strides(shape)};
  stored.storage->memory.quantisation = quantisation;
  return stored;
}

Stored Stored::zeros(Type type, const Shape& shape) {
  Stored stored{make_ref<Storage>(type, 0), shape, 0, packed_strides(shape)};
  stored.storage->reserve(shape.size(), true);
  return stored;
}

void Stored::resize(const Shape& to) {
  if (shape == to) return storage->reserve(to.size());
  // First what can fail, since growing drops the contents.
  Strides packed = packed_strides(to);
  storage->reserve(to.size());
  shape = to;
  strides = std::move(packed);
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
  to.storage->require_writable();
  const std::int64_t count = from.shape.size(), size = size_of(from.storage->type);
  if (count == 0) return;
  const bool is_run = facts(from.storage->type).bits >= 8 && are_packed(from.shape, from.strides) &&
                      are_packed(from.shape, to.strides);
  const bool fills = is_run && count * size == to.storage->byte_count();
  Mirror* copies = from.storage->mirror.load(std::memory_order_acquire);
  if (fills && copies != nullptr && copies->copy_on_device(from.offset * size, *to.storage)) return;
  const std::byte* source = from.storage->bytes(Intent::read);
  std::byte* target = to.storage->bytes(fills ? Intent::overwrite : Intent::write);
  if (is_run) {
    std::memcpy(target + to.offset * size, source + from.offset * size, count * size);
  } else {
    copy_axes(from, from.offset, to, to.offset, 0);
  }
}

Stored packed_copy(const Stored& from) {
  if (is_grouped(from.storage->type)) {
    Stored floats = Stored::allocate(Type::f32, from.shape);
    read_groups(from.storage->bytes(Intent::read), 0, 1, from.shape.size(),
                reinterpret_cast<float*>(floats.storage->bytes()));
    return floats;
  }
  Stored copy = Stored::allocate(from.storage->type, without_lengths(from.shape),
                                 from.storage->memory.quantisation);
  copy_stored(from, copy);
  return copy;
}

}  // namespace weft::detail
