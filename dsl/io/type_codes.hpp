// What each format calls the element types.
#pragma once
#include <weft/core/element.hpp>

#include <cstdint>
#include <string_view>

namespace weft::detail::io {

/// These throw, with advice, if the format lacks the type.
std::string_view safetensors_code(Type type);
std::string_view numpy_code(Type type);
std::uint8_t idx_code(Type type);
std::uint8_t dlpack_code(Type type);

/// These give `Type::none` if Weft has no such type.
Type safetensors_type(std::string_view code);
Type numpy_type(std::string_view code);
Type idx_type(std::uint8_t code);
Type dlpack_type(std::uint8_t code, int bits);

}  // namespace weft::detail::io
