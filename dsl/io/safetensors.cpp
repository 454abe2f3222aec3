#include "dsl/core/atomic_file.hpp"
#include "dsl/core/file_errors.hpp"
#include "dsl/graph/node.hpp"
#include "dsl/io/archive_reader.hpp"
#include "dsl/io/conversion.hpp"
#include "dsl/io/payload.hpp"
#include "dsl/io/safetensors_file.hpp"
#include "dsl/io/safetensors_index.hpp"
#include "dsl/io/type_codes.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

namespace weft {
namespace detail::io {
namespace {

std::string shard_called(std::string_view name) { return "shard " + excerpt(name); }

class SafetensorsReader final : public ArchiveReader {
 public:
  SafetensorsReader(const std::string& name, SafetensorsOptions options) : options_(options) {
    path = name;
    Descriptor file = Descriptor::for_reading(path);
    if (opens_safetensors_index(file.first_bytes())) {
      add_shards(read_safetensors_index(file));
    } else {
      add_file({}, SafetensorsFile(std::move(file), path), {});
    }
  }

  const Safetensors::Metadata& metadata() const { return metadata_; }

  Description describe(std::size_t member) const override {
    const TensorEntry& tensor = *places_[member].tensor;
    const Type type = safetensors_type(tensor.dtype);
    return {tensor.shape, type == Type::none ? tensor.dtype : std::string(facts(type).name)};
  }

  NodeRef load(std::size_t member, Type type) const override {
    const Place& place = places_[member];
    const auto read = [&] { return place.file->second.load(*place.tensor, options_); };
    const std::string& shard = place.file->first;
    return converted(shard.empty() ? read() : naming(shard_called(shard), read), type);
  }

 private:
  /// By the shard's name, which is empty for a file on its own.
  using Files = std::map<std::string, SafetensorsFile>;

  struct Place {
    Files::const_iterator file;
    const TensorEntry* tensor;
  };

  void add_shards(const ShardNames& index) {
    // Links aren't resolved: in Hugging Face's cache, each leads to a blob with another name.
    const std::filesystem::path folder = std::filesystem::path(path).parent_path();
    std::set<std::string> shards;
    for (const auto& [name, shard] : index) shards.insert(shard);
    for (const std::string& shard : shards) {
      naming(shard_called(shard), [&] {
        const std::string file = folder / shard;
        add_file(shard, SafetensorsFile(Descriptor::for_reading(file), file), index);
      });
    }
    for (const auto& [name, shard] : index) {
      if (!members.contains(name))
        fail("it puts {} in {}, which lacks it", tensor_called(name), shard_called(shard));
    }
  }

  void add_file(const std::string& shard, SafetensorsFile opened, const ShardNames& index) {
    const auto file = files_.emplace(shard, std::move(opened)).first;
    const SafetensorsHeader& header = file->second.header();
    metadata_.insert(header.metadata.begin(), header.metadata.end());
    for (const TensorEntry& tensor : header.tensors) {
      const auto listed = index.find(tensor.name);
      if (listed != index.end() && listed->second != shard) continue;
      if (!members.emplace(tensor.name, places_.size()).second)
        fail("it has {} twice", tensor_called(tensor.name));
      places_.push_back({file, &tensor});
    }
  }

  SafetensorsOptions options_;
  Files files_;
  std::vector<Place> places_;
  Safetensors::Metadata metadata_;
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

Safetensors::Safetensors(const detail::FilePath& path, SafetensorsOptions options)
    : Archive(detail::naming(path.text, path.where, [&] {
        return detail::Ref<detail::ArchiveReader>::adopt(
            new detail::io::SafetensorsReader(path.text, options));
      })) {}

Safetensors::Metadata Safetensors::metadata() const {
  return static_cast<const detail::io::SafetensorsReader&>(reader()).metadata();
}

void save_safetensors(const detail::FilePath& path, const std::vector<NamedArray>& arrays,
                      const Safetensors::Metadata& metadata) {
  detail::naming(path.text, path.where,
                 [&] { detail::io::write_safetensors(path.text, arrays, metadata); });
}

}  // namespace weft
