#include "dsl/io/tensor_file.hpp"
#include <weft/io/idx.hpp>
#include <weft/io/numpy.hpp>
#include "dsl/core/descriptor.hpp"
#include "dsl/core/file_errors.hpp"
#include "dsl/io/input.hpp"
#include "dsl/io/safetensors_header.hpp"
#include "dsl/io/safetensors_index.hpp"
#include "dsl/io/type_codes.hpp"

#include <algorithm>

namespace weft::detail::io {
namespace {

/// After any gzip.
std::string unpacked_start(const std::string& path) {
  if (!Descriptor::for_reading(path).size()) fail("it is a pipe or a device, not a regular file");
  return FileInput(path).read_up_to(24);
}

/// A length of 2^32 or more is likelier to be another format's text.
bool starts_safetensors(std::string_view start) {
  return opens_safetensors_header(start) && start.substr(4, 4) == std::string(4, '\0');
}

bool starts_idx(std::string_view start) {
  return start.size() >= 4 && start[0] == 0 && start[1] == 0 && idx_type(start[2]) != Type::none;
}

}  // namespace

TensorFile::TensorFile(const std::string& path) {
  const std::string start = naming(path, [&] { return unpacked_start(path); });
  const FilePath unlocated(path, {});
  if (starts_safetensors(start) || opens_safetensors_index(start)) {
    const Safetensors file(unlocated);
    format = "safetensors";
    metadata = file.metadata();
    archive = file;
  } else if (start.starts_with("\x93NUMPY")) {
    format = ".npy";
    array = load_npy_node(unlocated, Type::none);
  } else if (start.starts_with("PK")) {
    format = ".npz";
    archive = Npz(unlocated);
  } else if (starts_idx(start)) {
    format = "IDX";
    array = load_idx_node(unlocated, Type::none);
  } else {
    naming(path, [&] { fail_foreign("a .npy, .npz, safetensors or IDX file", start); });
  }
}

Type type_named(std::string_view name) {
  return static_cast<Type>(
      std::ranges::find(type_facts, type_facts + type_count, name, &TypeFacts::name) - type_facts);
}

}  // namespace weft::detail::io
