// The header of a safetensors file: its length in 8 bytes, then JSON that places each tensor.
#pragma once
#include <weft/internal/io/descriptor.hpp>
#include <weft/io/safetensors.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace weft::detail::io {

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

/// Checks that the tensors fill the rest of the file exactly.
SafetensorsHeader read_safetensors_header(const Descriptor& file);
std::string safetensors_header_for(std::span<const TensorEntry> tensors,
                                   const Safetensors::Metadata& metadata);

}  // namespace weft::detail::io
