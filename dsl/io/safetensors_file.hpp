// One open safetensors file, which may be a shard of a model.
#pragma once
#include "dsl/io/file_version.hpp"
#include "dsl/io/safetensors_header.hpp"

#include <string>

namespace weft::detail::io {

class SafetensorsFile {
 public:
  SafetensorsFile(Descriptor file, const std::string& path);

  const SafetensorsHeader& header() const { return header_; }
  /// One of the header's tensors, in its own type.
  NodeRef load(const TensorEntry& tensor, SafetensorsOptions options) const;

 private:
  /// Null where the tensor is better read, or can't be mapped.
  NodeRef map(const TensorEntry& tensor, Type type) const;

  FileVersion version_;
  SafetensorsHeader header_;
};

}  // namespace weft::detail::io
