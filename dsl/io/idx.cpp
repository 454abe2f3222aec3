// An IDX file is two zero bytes, a type code, the rank, 32-bit extents and the elements, all
// big-endian.
#include <weft/io/idx.hpp>
#include "dsl/core/atomic_file.hpp"
#include "dsl/core/file_errors.hpp"
#include "dsl/graph/node.hpp"
#include "dsl/io/payload.hpp"
#include "dsl/io/type_codes.hpp"

#include <boost/endian/arithmetic.hpp>

#include <algorithm>
#include <cstring>
#include <limits>

namespace weft::detail {
namespace io {
namespace {

using Extent = boost::endian::big_uint32_t;

PayloadFormat read_idx_header(Input& input) {
  const std::string magic = input.read_up_to(4);
  const bool marked = magic.size() == 4 && magic[0] == 0 && magic[1] == 0;
  const Type type = marked ? idx_type(magic[2]) : Type::none;
  if (type == Type::none) fail_foreign("an IDX file", magic + input.read_up_to(20));

  std::vector<std::uint64_t> extents(static_cast<std::uint8_t>(magic[3]));
  for (std::uint64_t& extent : extents) {
    Extent stored;
    std::memcpy(stored.data(), input.read_header(sizeof stored).data(), sizeof stored);
    extent = stored;
  }
  return {.type = type, .shape = checked_shape(extents), .big_endian = true};
}

std::string idx_header_for(Type type, const Shape& shape) {
  std::string header{0, 0, static_cast<char>(idx_code(type)), static_cast<char>(shape.rank())};
  for (const Axis& axis : shape.axes()) {
    if (axis.extent > std::numeric_limits<std::uint32_t>::max()) {
      fail("IDX extents have 32 bits, too few for shape {}", shape);
    }
    const Extent stored = axis.extent;
    header.append(stored.data(), stored.data() + sizeof stored);
  }
  return header;
}

void write_idx(const std::string& path, const NodeRef& array) {
  const Node& node = node_in(array);
  const std::string header = idx_header_for(node.type, node.value.shape);
  const PackedBytes elements(array);

  AtomicFile file(path);
  Descriptor descriptor = file.descriptor().duplicate();
  // T makes zlib write the bytes as they are.
  GzipHandle output(gzdopen(descriptor.number(), path.ends_with(".gz") ? "wb" : "wbT"), &gzclose);
  if (!output) fail_to("create it");
  descriptor.release();
  const auto write = [&](std::span<const std::byte> bytes) {
    if (gzfwrite(bytes.data(), 1, bytes.size(), output.get()) < bytes.size()) fail_to("write it");
  };

  write(std::as_bytes(std::span(header)));
  constexpr std::size_t chunk_size = std::size_t{1} << 18U;
  std::vector<std::byte> chunk;
  for (auto rest = elements.bytes(); !rest.empty(); rest = rest.subspan(chunk.size())) {
    chunk.assign(rest.data(), rest.data() + std::min(rest.size(), chunk_size));
    swap_byte_order(chunk, node.type);
    write(chunk);
  }
  if (gzclose(output.release()) != Z_OK) fail_to("write it");
  file.commit();
}

}  // namespace
}  // namespace io

NodeRef load_idx_node(const FilePath& path, Type type) {
  return naming(path.text, path.where, [&] {
    io::FileInput input(path.text);
    return io::read_payload(input, io::read_idx_header(input), type);
  });
}

void save_idx_node(const FilePath& path, const NodeRef& array) {
  naming(path.text, path.where, [&] { io::write_idx(path.text, array); });
}

}  // namespace weft::detail
