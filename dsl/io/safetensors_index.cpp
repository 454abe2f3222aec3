// As in safetensors_json.cpp, the JSON is never held as a tree.
#include "dsl/io/safetensors_index.hpp"
#include "dsl/core/file_errors.hpp"
#include "dsl/io/safetensors_header.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>
#include <optional>

namespace weft::detail::io {
namespace {

void check_shard_name(const std::string& name) {
  const std::filesystem::path path = name;
  if (path.empty() || path.is_absolute() || std::ranges::count(path, "..") > 0)
    fail("its shard {} isn't a file in the index's folder", excerpt(name));
}

/// Keeps `weight_map`, whose entries are at depth 2, and skips the rest.
class IndexEvents final : public nlohmann::json::json_sax_t {
 public:
  bool key(std::string& text) override {
    if (depth_ == 1) in_map_ = text == "weight_map";
    name_ = std::move(text);
    return true;
  }

  bool string(std::string& text) override {
    if (!in_map_ || depth_ != 2) return other_value();
    naming(tensor_called(name_), [&] { check_shard_name(text); });
    if (!shards->emplace(name_, std::move(text)).second)
      fail("it has {} twice", tensor_called(name_));
    return true;
  }

  bool start_object(std::size_t size) override {
    if (!in_map_ || depth_ != 1) return start_array(size);
    if (!shards) shards.emplace();
    ++depth_;
    return true;
  }
  bool start_array(std::size_t /*size*/) override {
    ++depth_;
    return other_value();
  }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    --depth_;
    return true;
  }

  bool null() override { return other_value(); }
  bool boolean(bool /*value*/) override { return other_value(); }
  bool binary(binary_t& /*value*/) override { return other_value(); }
  bool number_integer(std::int64_t /*value*/) override { return other_value(); }
  bool number_unsigned(std::uint64_t /*value*/) override { return other_value(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override {
    return other_value();
  }

  bool parse_error(std::size_t read, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    fail("it is cut off or damaged: the JSON breaks at byte {}", read - 1);
  }

  std::optional<ShardNames> shards;

 private:
  bool other_value() const {
    if (in_map_) fail("its weight_map must map the names of tensors to the names of files");
    return true;
  }

  std::int64_t depth_ = 0;
  bool in_map_ = false;
  std::string name_;
};

}  // namespace

bool opens_safetensors_index(std::string_view first_bytes) {
  // The length that starts a safetensors file may look like a brace, but it has null bytes.
  if (first_bytes.find('\0') != std::string_view::npos) return false;
  const std::size_t brace =
      first_bytes.find_first_not_of(" \t\r\n", first_bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  return brace != std::string_view::npos && first_bytes[brace] == '{';
}

ShardNames read_safetensors_index(const Descriptor& file) {
  const std::uint64_t size = *file.size();
  if (size > max_json_size) fail("it is JSON of {} bytes; the limit is {}", size, max_json_size);
  std::string text(size, '\0');
  file.read_at(0, std::as_writable_bytes(std::span(text)));
  IndexEvents events;
  nlohmann::json::sax_parse(std::string_view(text), &events);
  if (!events.shards) fail("not a safetensors file: it is JSON, but has no weight_map of shards");
  return std::move(*events.shards);
}

}  // namespace weft::detail::io
