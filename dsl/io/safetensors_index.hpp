// The JSON file that says which shard of a model holds each tensor, as transformers writes it.
#pragma once
#include "dsl/core/descriptor.hpp"

#include <map>
#include <string>
#include <string_view>

namespace weft::detail::io {

/// From each tensor's name to its shard's path, which starts in the index's folder and stays there.
using ShardNames = std::map<std::string, std::string>;

bool opens_safetensors_index(std::string_view first_bytes);
ShardNames read_safetensors_index(const Descriptor& file);

}  // namespace weft::detail::io
