#include <weft/internal/io/errors.hpp>
#include <weft/internal/io/payload.hpp>
#include <weft/internal/io/safetensors_header.hpp>
#include <weft/internal/io/type_codes.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

namespace weft::detail::io {
namespace {

using Json = nlohmann::json;

constexpr std::string_view metadata_key = "__metadata__";
constexpr std::size_t length_size = sizeof(std::uint64_t);
// The format's own limit.
constexpr std::uint64_t max_json_size = 100'000'000;
// A header needs 3 levels, and a tensor of 64 axes 80 tokens. The rest is for unknown fields.
constexpr int max_depth = 8, max_tensor_tokens = 1024;

std::vector<std::uint64_t> counts_in(const Json& entry, const char* field) {
  const auto list = entry.find(field);
  if (list == entry.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(),
                   [](const Json& item) { return item.is_number_unsigned(); })) {
    fail("its {} must be a list of whole numbers, none negative", field);
  }
  return list->get<std::vector<std::uint64_t>>();
}

TensorEntry tensor_from(const std::string& name, const Json& entry) {
  const auto dtype = entry.find("dtype");
  if (dtype == entry.end() || !dtype->is_string()) fail("it has no dtype");
  const std::vector<std::uint64_t> offsets = counts_in(entry, "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1])
    fail("its data_offsets must be a start and an end, in order");
  return {name, dtype->get<std::string>(), checked_shape(counts_in(entry, "shape")), offsets[0],
          offsets[1]};
}

Safetensors::Metadata metadata_from(const Json& entry) {
  const auto is_string = [](const Json& item) { return item.is_string(); };
  if (entry.is_null()) return {};
  if (!entry.is_object() || !std::all_of(entry.begin(), entry.end(), is_string)) {
    fail("its metadata must map names to strings");
  }
  return entry.get<Safetensors::Metadata>();
}

/// Takes each entry as the parser finishes it, so that the whole tree is never held.
SafetensorsHeader parse_header(const std::string& text) {
  using Event = Json::parse_event_t;
  SafetensorsHeader header;
  std::string name;
  int tokens = 0;
  const auto take = [&](int depth, Event event, const Json& value) {
    if (depth > max_depth) fail("its header nests more than {} levels deep", max_depth);
    if (depth == 1 && event == Event::key) {
      name = value.get<std::string>();
      tokens = 0;
    }
    // Only the header's size limits the strings of the metadata.
    const bool is_text = name == metadata_key && depth == 2 && value.is_string();
    if (!is_text && ++tokens > max_tensor_tokens)
      fail("{}: its entry is too long", tensor_called(name));
    if (depth != 1 || event == Event::key || event == Event::object_start) return true;
    if (name == metadata_key) {
      header.metadata = metadata_from(value);
    } else {
      header.tensors.push_back(
          naming(tensor_called(name), [&] { return tensor_from(name, value); }));
    }
    return false;
  };
  try {
    [[maybe_unused]] const Json emptied = Json::parse(text, take);
  } catch (const Json::parse_error& error) {
    fail("its header is damaged: the JSON breaks at byte {}", length_size + error.byte - 1);
  } catch (const Json::out_of_range&) {
    fail("{}: it has a number that is too large", tensor_called(name));
  }
  return header;
}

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

SafetensorsHeader read_safetensors_header(const Descriptor& file) {
  const std::string start = file.first_bytes();
  const std::size_t brace = start.find_first_not_of(" \t\r\n", length_size);
  if (brace == std::string::npos || start[brace] != '{') fail_foreign("a safetensors file", start);
  std::uint64_t length = 0;
  file.read_at(0, std::as_writable_bytes(std::span(&length, 1)));
  if (length > max_json_size)
    fail("its header claims {} bytes; the limit is {}", length, max_json_size);
  const std::uint64_t rest = *file.size() - length_size;
  if (length > rest)
    fail("it is cut off in its header, which has {} of its {} bytes", rest, length);

  std::string text(length, '\0');
  file.read_at(length_size, std::as_writable_bytes(std::span(text)));
  SafetensorsHeader header = parse_header(text);
  header.size = static_cast<std::int64_t>(length_size + length);
  check_layout(header.tensors, rest - length);
  return header;
}

std::string safetensors_header_for(std::span<const TensorEntry> tensors,
                                   const Safetensors::Metadata& metadata) {
  Json header = Json::object();
  if (!metadata.empty()) header[std::string(metadata_key)] = metadata;
  for (const TensorEntry& tensor : tensors) {
    if (tensor.name == metadata_key) fail("the format reserves the name {}", metadata_key);
    header[tensor.name] = {{"dtype", tensor.dtype},
                           {"shape", extents_of(tensor.shape)},
                           {"data_offsets", {tensor.begin, tensor.end}}};
  }
  std::string text;
  try {
    text = header.dump();
  } catch (const Json::type_error&) {
    fail("names and metadata must be valid UTF-8");
  }
  // Spaces bring the data to a cache line, so that mapped tensors are aligned.
  constexpr std::size_t alignment = 64;
  text.append(alignment - 1 - (length_size + text.size() - 1) % alignment, ' ');
  const std::uint64_t length = text.size();
  if (length > max_json_size)
    fail("its header would have {} bytes; the limit is {}", length, max_json_size);
  return text.insert(0, reinterpret_cast<const char*>(&length), length_size);
}

}  // namespace weft::detail::io
