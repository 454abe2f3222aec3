#include <weft/ops/loops.hpp>

#include <cstring>

namespace weft::detail {

void run_padded(TileFunction function, std::size_t arity, const void* const* operands, void* result,
                std::int64_t first_byte, std::int64_t end_byte, std::int64_t lanes) {
  constexpr std::size_t widest_vector = 64;
  alignas(widest_vector) std::byte copies[max_arity + 1][widest_vector];
  const void* padded[max_arity];
  const auto bytes = static_cast<std::size_t>(end_byte - first_byte);
  for (std::size_t i = 0; i < arity; ++i) {
    std::memset(copies[i], 0, widest_vector);
    padded[i] =
        std::memcpy(copies[i], static_cast<const std::byte*>(operands[i]) + first_byte, bytes);
  }
  function(padded, copies[arity], lanes);
  std::memcpy(static_cast<std::byte*>(result) + first_byte, copies[arity], bytes);
}

}  // namespace weft::detail
