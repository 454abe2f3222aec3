#include "dsl/io/safetensors_header.hpp"
#include "dsl/core/file_errors.hpp"
#include "dsl/io/type_codes.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail::io {
namespace {

constexpr std::size_t length_size = sizeof(std::uint64_t);

void check_extent(const TensorEntry& tensor, std::uint64_t data_size) {
  if (tensor.end > data_size) {
    fail("its data ends at byte {}, but the file has {} bytes of data: it is cut off or damaged",
         tensor.end, data_size);
  }
  // A type that Weft lacks is an error only for whoever asks for that tensor.
  const Type type = safetensors_type(tensor.dtype);
  if (type == Type::none) return;
  const std::int64_t needed = tensor.shape.size() * size_of(type);
  if (std::cmp_not_equal(needed, tensor.end - tensor.begin)) {
    fail("shape {} of {} needs {} bytes, but its offsets span {}", tensor.shape, facts(type).name,
         needed, tensor.end - tensor.begin);
  }
}

/// The format allows no overlaps and no gaps.
void check_layout(std::vector<TensorEntry>& tensors, std::uint64_t data_size) {
  std::ranges::sort(tensors, {},
                    [](const TensorEntry& tensor) { return std::pair(tensor.begin, tensor.end); });
  for (const TensorEntry& tensor : tensors) {
    naming(tensor_called(tensor.name), [&] { check_extent(tensor, data_size); });
  }
  std::uint64_t next = 0;
  std::string_view previous;
  for (const TensorEntry& tensor : tensors) {
    if (tensor.begin == tensor.end) continue;
    if (tensor.begin < next)
      fail("{} overlaps {}", tensor_called(tensor.name), tensor_called(previous));
    if (tensor.begin > next)
      fail("{} has a gap of {} bytes before it", tensor_called(tensor.name), tensor.begin - next);
    next = tensor.end;
    previous = tensor.name;
  }
  if (next < data_size) fail("it has {} bytes after its last tensor", data_size - next);
}

}  // namespace

bool opens_safetensors_header(std::string_view first_bytes) {
  const std::size_t brace = first_bytes.find_first_not_of(" \t\r\n", length_size);
  return brace != std::string_view::npos && first_bytes[brace] == '{';
}

SafetensorsHeader read_safetensors_header(const Descriptor& file) {
  const std::string start = file.first_bytes();
  if (!opens_safetensors_header(start)) fail_foreign("a safetensors file", start);
  std::uint64_t length = 0;
  file.read_at(0, std::as_writable_bytes(std::span(&length, 1)));
  if (length > max_json_size)
    fail("its header claims {} bytes; the limit is {}", length, max_json_size);
  const std::uint64_t rest = *file.size() - length_size;
  if (length > rest)
    fail("it is cut off in its header, which has {} of its {} bytes", rest, length);

  std::string text(length, '\0');
  file.read_at(length_size, std::as_writable_bytes(std::span(text)));
  SafetensorsHeader header = parse_safetensors_json(text, length_size);
  header.size = static_cast<std::int64_t>(length_size + length);
  check_layout(header.tensors, rest - length);
  return header;
}

std::string safetensors_header_for(std::span<const TensorEntry> tensors,
                                   const Safetensors::Metadata& metadata) {
  std::string text = safetensors_json(tensors, metadata);
  // Spaces bring the data to a cache line, so that mapped tensors are aligned.
  constexpr std::size_t alignment = 64;
  text.append(alignment - 1 - (length_size + text.size() - 1) % alignment, ' ');
  const std::uint64_t length = text.size();
  if (length > max_json_size)
    fail("its header would have {} bytes; the limit is {}", length, max_json_size);
  return text.insert(0, reinterpret_cast<const char*>(&length), length_size);
}

}  // namespace weft::detail::io
