#include <weft/internal/core/convert.hpp>
#include <weft/internal/io/descriptor.hpp>
#include <weft/internal/io/errors.hpp>
#include <weft/internal/io/input.hpp>
#include <weft/internal/io/tensor_file.hpp>
#include <weft/internal/io/type_codes.hpp>
#include <weft/io/idx.hpp>
#include <weft/io/numpy.hpp>

#include <algorithm>

namespace weft::detail::io {
namespace {

/// After any gzip.
std::string unpacked_start(const std::string& path) {
  if (!Descriptor::for_reading(path).size()) fail("it is a pipe or a device, not a regular file");
  return FileInput(path).read_up_to(24);
}

/// The format has no magic: only a length below 2^32, and then a JSON object.
bool starts_safetensors(std::string_view start) {
  const std::size_t brace = start.find_first_not_of(" \t\r\n", 8);
  return brace != std::string_view::npos && start[brace] == '{' &&
         start.substr(4, 4) == std::string(4, '\0');
}

bool starts_idx(std::string_view start) {
  return start.size() >= 4 && start[0] == 0 && start[1] == 0 && idx_type(start[2]) != Type::none;
}

}  // namespace

TensorFile::TensorFile(const std::string& path) {
  const std::string start = naming(path, [&] { return unpacked_start(path); });
  if (starts_safetensors(start)) {
    const Safetensors file(path);
    format = "safetensors";
    metadata = file.metadata();
    archive = file;
  } else if (start.starts_with("\x93NUMPY")) {
    format = ".npy";
    array = load_npy_node(path, Type::none);
  } else if (start.starts_with("PK")) {
    format = ".npz";
    archive = Npz(path);
  } else if (starts_idx(start)) {
    format = "IDX";
    array = load_idx_node(path, Type::none);
  } else {
    naming(path, [&] { fail_foreign("a .npy, .npz, safetensors or IDX file", start); });
  }
}

NodeRef TensorFile::member(std::string_view name) const {
  // For a type that Weft lacks, asking for any other gives the error that says so.
  const Type stored = type_named(archive->type_name(name));
  return visit_type(ElementTypes{}, stored, [&]<class T>(std::type_identity<T>) -> NodeRef {
    return node_of(archive->get<T>(name));
  });
}

Type type_named(std::string_view name) {
  return static_cast<Type>(std::ranges::find(type_facts, name, &TypeFacts::name) - type_facts);
}

}  // namespace weft::detail::io
