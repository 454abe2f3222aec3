// A tensor file of whichever format its first bytes show, with its arrays in their own types.
#pragma once
#include <weft/io/archive.hpp>
#include <weft/io/safetensors.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace weft::detail::io {

struct TensorFile {
  explicit TensorFile(const std::string& path);
  /// One of the archive's.
  NodeRef member(std::string_view name) const { return load_member(*archive, name, Type::none); }

  std::string_view format;
  /// Of .npy and IDX.
  NodeRef array;
  /// Of safetensors and .npz.
  std::optional<Archive> archive;
  Safetensors::Metadata metadata;
};

/// `none` for a name that isn't one of Weft's.
Type type_named(std::string_view name);

}  // namespace weft::detail::io
