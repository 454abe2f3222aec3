#include "dsl/io/safetensors_file.hpp"
#include <weft/array/create.hpp>
#include "dsl/core/file_errors.hpp"
#include "dsl/graph/node.hpp"
#include "dsl/io/payload.hpp"
#include "dsl/io/type_codes.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace weft::detail::io {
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

}  // namespace

SafetensorsFile::SafetensorsFile(Descriptor file, const std::string& path)
    : version_(std::move(file), path), header_(read_safetensors_header(version_.file())) {
  version_.wait_for_next_tick();
}

NodeRef SafetensorsFile::load(const TensorEntry& tensor, SafetensorsOptions options) const {
  const Type type = safetensors_type(tensor.dtype);
  if (type == Type::none) fail("Weft has no element type for {}", excerpt(tensor.dtype));
  const auto bytes_of = [&](const NodeRef& array) {
    return std::span(static_cast<std::byte*>(first_element(array)), tensor.end - tensor.begin);
  };
  NodeRef array = version_.reading([&] {
    if (NodeRef mapped = options.mapped ? map(tensor, type) : NodeRef()) return mapped;
    NodeRef copy = array_node(Stored::allocate(type, tensor.shape));
    version_.file().read_at(header_.size + tensor.begin, bytes_of(copy));
    return copy;
  });
  if (type == Type::boolean) normalise_booleans(bytes_of(array));
  return array;
}

NodeRef SafetensorsFile::map(const TensorEntry& tensor, Type type) const {
  const std::int64_t offset = header_.size + tensor.begin, size = tensor.end - tensor.begin;
  // Less than a page is cheaper to read, and a process may have only so many mappings.
  if (size < page_size() || offset % word_size(type) != 0) return {};
  const auto mapping = make_ref<PrivateMapping>(version_.file(), offset, size);
  if (!mapping->succeeded()) return {};
  return borrowed_array(type, mapping->data(), tensor.shape, {},
                        Ref<Counted>::share(mapping.get()));
}

}  // namespace weft::detail::io
