// The header of a safetensors file: its length in 8 bytes, then JSON that places each tensor.
#pragma once
#include <weft/io/safetensors.hpp>
#include "dsl/core/descriptor.hpp"

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::detail::io {

/// The format's own limit.
inline constexpr std::uint64_t max_json_size = 100'000'000;

struct TensorEntry {
  std::string name;
  std::string dtype;
  Shape shape;
  /// In bytes from the end of the header.
  std::uint64_t begin = 0, end = 0;
};

struct SafetensorsHeader {
  std::vector<TensorEntry> tensors;
  Safetensors::Metadata metadata;
  /// In bytes, with the length.
  std::int64_t size = 0;
};

/// The format has no magic: only a length, and then a JSON object.
bool opens_safetensors_header(std::string_view first_bytes);
/// Checks that the tensors fill the rest of the file exactly.
SafetensorsHeader read_safetensors_header(const Descriptor& file);
std::string safetensors_header_for(std::span<const TensorEntry> tensors,
                                   const Safetensors::Metadata& metadata);

/// Checks the form of each entry, but not its numbers. Errors count bytes from `offset`.
SafetensorsHeader parse_safetensors_json(std::string_view text, std::size_t offset);
std::string safetensors_json(std::span<const TensorEntry> tensors,
                             const Safetensors::Metadata& metadata);

}  // namespace weft::detail::io
