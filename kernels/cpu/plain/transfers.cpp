// Gathers, scatters, and the loads and stores of types that have no vectors: an element at a time.
#include "dsl/core/groups.hpp"
#include "kernels/cpu/isa_parts.hpp"

namespace weft::detail::cpu {
namespace {

/// Calls `visit` with each element's place in the tile and in the buffer. The copies of `layout`
/// here, and of `Memory` below, tell the compiler that stores don't change them.
template <class Visit>
void for_each_element(const TileLayout layout, Visit visit) {
  for (std::int64_t row = 0; row < layout.rows; ++row) {
    const std::int64_t start = layout.offset + row * layout.row_stride;
    // So it is for most gathers and scatters, whose index alone moves along a row.
    if (layout.column_stride == 0) {
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < layout.columns; ++i) visit(row * layout.columns + i, start);
      continue;
    }
    for (std::int64_t i = 0; i < layout.columns; ++i) {
      visit(row * layout.columns + i, start + i * layout.column_stride);
    }
  }
}

template <class T>
[[gnu::flatten]] void load(const Memory& from, const TileLayout& layout, void* tile) {
  for_each_element(layout, [from, tile](std::int64_t i, std::int64_t at) {
    static_cast<ComputeOf<T>*>(tile)[i] = read_element<T>(from, at);
  });
}

template <class T>
[[gnu::flatten]] void store(const Memory& to, const TileLayout& layout, const void* tile) {
  for_each_element(layout, [to, tile](std::int64_t i, std::int64_t at) {
    write_element<T>(to, at, static_cast<const ComputeOf<T>*>(tile)[i]);
  });
}

template <class T>
[[gnu::flatten]] void gather(const Memory& from, const TileLayout& layout,
                             const std::int64_t* indices, std::int64_t index_stride, void* tile) {
  for_each_element(layout, [=](std::int64_t i, std::int64_t at) {
    static_cast<ComputeOf<T>*>(tile)[i] = read_element<T>(from, at + indices[i] * index_stride);
  });
}

template <class T>
[[gnu::flatten]] void gather_rows(const Memory& memory, const TileLayout& given,
                                  const std::int64_t* indices, std::int64_t index_stride,
                                  void* tile) {
  const Memory from = memory;
  const TileLayout layout = given;
  auto* to = static_cast<ComputeOf<T>*>(tile);
  for (std::int64_t row = 0; row < layout.rows; ++row) {
    const std::int64_t start =
        layout.offset + row * layout.row_stride + indices[row] * index_stride;
    for (std::int64_t i = 0; i < layout.columns; ++i)
      *to++ = read_element<T>(from, start + i * layout.column_stride);
  }
}

void gather_groups(const Memory& from, const TileLayout& layout, const std::int64_t* indices,
                   std::int64_t index_stride, void* tile) {
  for_each_element(layout, [=](std::int64_t i, std::int64_t at) {
    read_groups(from.base, at + indices[i] * index_stride, 1, 1, static_cast<float*>(tile) + i);
  });
}

/// With no indices, each row is where the layout has it.
void gather_rows_of_groups(const Memory& from, const TileLayout& layout,
                           const std::int64_t* indices, std::int64_t index_stride, void* tile) {
  for (std::int64_t row = 0; row < layout.rows; ++row) {
    const std::int64_t moved = indices == nullptr ? 0 : indices[row] * index_stride;
    read_groups(from.base, layout.offset + row * layout.row_stride + moved, layout.column_stride,
                layout.columns, static_cast<float*>(tile) + row * layout.columns);
  }
}

void load_groups(const Memory& from, const TileLayout& layout, void* tile) {
  gather_rows_of_groups(from, layout, nullptr, 0, tile);
}

template <class T, bool Adds>
[[gnu::flatten]] void scatter(const Memory& to, const TileLayout& layout,
                              const std::int64_t* indices, std::int64_t index_stride,
                              const void* tile) {
  for_each_element(layout, [=](std::int64_t i, std::int64_t at) {
    const std::int64_t place = at + indices[i] * index_stride;
    auto value = static_cast<const ComputeOf<T>*>(tile)[i];
    if constexpr (Adds) value = read_element<T>(to, place) + value;
    write_element<T>(to, place, value);
  });
}

}  // namespace

template <std::int64_t Size>
[[gnu::flatten]] void gather_words(const Memory& from, const TileLayout& layout,
                                   const std::int64_t* indices, std::int64_t index_stride,
                                   void* tile) {
  const auto* const words = static_cast<const std::byte*>(from.base);
  for_each_element(layout, [=](std::int64_t i, std::int64_t at) {
    __builtin_memcpy(static_cast<std::byte*>(tile) + i * Size,
                     words + (at + indices[i] * index_stride) * Size, Size);
  });
}

using Gather = std::remove_pointer_t<GatherFunction>;
template Gather gather_words<1>;
template Gather gather_words<2>;
template Gather gather_words<4>;
template Gather gather_words<8>;
template Gather gather_words<16>;

ScatterFunction find_plain_scatter(Type stored, bool adds) {
  if (!adds)
    return visit_type(ElementTypes{}, stored,
                      []<class T>(std::type_identity<T>) { return &scatter<T, false>; });
  switch (stored) {
    case Type::f32: return scatter<float, true>;
    case Type::f64: return scatter<double, true>;
    // Unsigned sums wrap.
    case Type::i32:
    case Type::u32: return scatter<std::uint32_t, true>;
    case Type::i64:
    case Type::u64: return scatter<std::uint64_t, true>;
    default: return nullptr;
  }
}

Reads find_plain_reads(Type stored) {
  if (is_grouped(stored)) return {load_groups, gather_groups, gather_rows_of_groups};
  return visit_type(
      TypeList<u4, i4, f8e4m3, f8e5m2, c16>{}, stored,
      []<class T>(std::type_identity<T>) { return Reads{load<T>, gather<T>, gather_rows<T>}; });
}

StoreFunction find_plain_store(Type stored) {
  return visit_type(TypeList<u4, i4, f8e4m3, f8e5m2, c16, qi8, qu8>{}, stored,
                    []<class T>(std::type_identity<T>) { return &store<T>; });
}

}  // namespace weft::detail::cpu
