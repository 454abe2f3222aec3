#include <weft/array/create.hpp>
#include <weft/internal/graph/node.hpp>
#include <weft/internal/io/archive_reader.hpp>
#include <weft/internal/io/atomic_file.hpp>
#include <weft/internal/io/errors.hpp>
#include <weft/internal/io/payload.hpp>
#include <weft/internal/io/safetensors_header.hpp>
#include <weft/internal/io/type_codes.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace weft {
namespace detail::io {
namespace {

std::int64_t page_size() { return ::sysconf(_SC_PAGESIZE); }

/// Part of a file as memory whose changes stay in this mapping.
class PrivateMapping final : public Counted {
 public:
  PrivateMapping(const Descriptor& file, std::int64_t offset, std::int64_t size)
      : lead_(offset % page_size()),
        length_(lead_ + size),
        start_(::mmap(nullptr, length_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                      file.number(), offset - lead_)) {}
  ~PrivateMapping() override {
    if (succeeded()) ::munmap(start_, length_);
  }

  bool succeeded() const { return start_ != MAP_FAILED; }
  std::byte* data() const { return static_cast<std::byte*>(start_) + lead_; }

 private:
  std::int64_t lead_, length_;
  void* start_;
};

class SafetensorsReader final : public ArchiveReader {
 public:
  explicit SafetensorsReader(const std::string& file)
      : file_(Descriptor::for_reading(file)), header_(read_safetensors_header(file_)) {
    path = file;
    for (const TensorEntry& tensor : header_.tensors) {
      if (!members.emplace(tensor.name, members.size()).second)
        fail("it has {} twice", tensor_called(tensor.name));
    }
  }

  const Safetensors::Metadata& metadata() const { return header_.metadata; }

  Description describe(std::size_t member) const override {
    const TensorEntry& tensor = header_.tensors[member];
    const Type type = safetensors_type(tensor.dtype);
    return {tensor.shape, type == Type::none ? tensor.dtype : std::string(facts(type).name)};
  }

  NodeRef load(std::size_t member, Type type) const override {
    const TensorEntry& tensor = header_.tensors[member];
    const Type stored = safetensors_type(tensor.dtype);
    if (stored == Type::none) fail("Weft has no element type for {}", excerpt(tensor.dtype));
    const NodeRef array = map_or_read(tensor, stored);
    if (stored == Type::boolean) {
      normalise_booleans(
          {static_cast<std::byte*>(first_element(array)), tensor.end - tensor.begin});
    }
    return converted(array, type);
  }

 private:
  NodeRef map_or_read(const TensorEntry& tensor, Type type) const {
    const std::int64_t offset = header_.size + tensor.begin, size = tensor.end - tensor.begin;
    // Touching a mapped page that is past the end would kill the program.
    if (file_.size() < offset + size) fail("the file has been cut off since it was opened");
    // Less than a page is cheaper to read, and a process may have only so many mappings.
    if (size >= page_size() && offset % word_size(type) == 0) {
      const auto mapping = make_ref<PrivateMapping>(file_, offset, size);
      if (mapping->succeeded()) {
        return borrowed_array(type, mapping->data(), tensor.shape, {},
                              Ref<Counted>::share(mapping.get()));
      }
    }
    NodeRef copy = array_node(Stored::allocate(type, tensor.shape));
    file_.read_at(offset, std::span(static_cast<std::byte*>(first_element(copy)), size));
    return copy;
  }

  Descriptor file_;
  SafetensorsHeader header_;
};

void write_safetensors(const std::string& path, std::vector<NamedArray> arrays,
                       const Safetensors::Metadata& metadata) {
  require_distinct_names(arrays);
  // Gaps aren't allowed, so the widest types go first to keep every tensor aligned.
  std::ranges::sort(arrays, {}, [](const NamedArray& array) {
    return std::pair(-size_of(node_in(array_in(array)).type), std::string_view(array.name));
  });
  std::vector<TensorEntry> tensors;
  for (const NamedArray& array : arrays) {
    const Node& node = node_in(array_in(array));
    const std::string dtype(
        naming(tensor_called(array.name), [&] { return safetensors_code(node.type); }));
    const std::uint64_t begin = tensors.empty() ? 0 : tensors.back().end;
    const Shape& shape = node.value.shape;
    tensors.push_back(
        {array.name, dtype, shape, begin, begin + bytes_for(node.type, shape.size())});
  }
  const std::string header = safetensors_header_for(tensors, metadata);

  AtomicFile file(path);
  file.descriptor().write(std::as_bytes(std::span(header)));
  for (const NamedArray& array : arrays)
    file.descriptor().write(PackedBytes(array_in(array)).bytes());
  file.commit();
}

}  // namespace
}  // namespace detail::io

Safetensors::Safetensors(const detail::FilePath& path)
    : Archive(detail::io::naming(path.text, [&] {
        return detail::Ref<detail::ArchiveReader>::adopt(
            new detail::io::SafetensorsReader(path.text));
      })) {}

Safetensors::Metadata Safetensors::metadata() const {
  return static_cast<const detail::io::SafetensorsReader&>(reader()).metadata();
}

void save_safetensors(const detail::FilePath& path, const std::vector<NamedArray>& arrays,
                      const Safetensors::Metadata& metadata) {
  detail::io::naming(path.text,
                     [&] { detail::io::write_safetensors(path.text, arrays, metadata); });
}

}  // namespace weft
