#include "dsl/io/npy.hpp"
#include <weft/io/numpy.hpp>
#include "dsl/core/atomic_file.hpp"
#include "dsl/core/file_errors.hpp"

namespace weft::detail {

NodeRef io::read_npy(Input& input, Type type) {
  const NpyHeader header = read_npy_header(input);
  if (header.format.type == Type::none) {
    fail("Weft has no element type for NumPy's {}; convert the array with astype before saving it",
         excerpt(header.descr));
  }
  return read_payload(input, header.format, type);
}

NodeRef load_npy_node(const FilePath& path, Type type) {
  return naming(path.text, path.where, [&] {
    io::FileInput input(path.text);
    return io::read_npy(input, type);
  });
}

void save_npy_node(const FilePath& path, const NodeRef& array) {
  naming(path.text, path.where, [&] {
    const std::string header = io::npy_header_for(array);
    AtomicFile file(path.text);
    file.descriptor().write(std::as_bytes(std::span(header)));
    file.descriptor().write(io::PackedBytes(array).bytes());
    file.commit();
  });
}

}  // namespace weft::detail
