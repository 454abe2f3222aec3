// The JSON of a safetensors header, in both directions. Neither holds it as a tree: nlohmann's
// allocates in its destructor, which would end a program that has run out of memory.
#include "dsl/core/file_errors.hpp"
#include "dsl/io/payload.hpp"
#include "dsl/io/safetensors_header.hpp"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <map>
#include <optional>
#include <utility>

namespace weft::detail::io {
namespace {

using Json = nlohmann::json;

constexpr std::string_view metadata_key = "__metadata__";
// A header needs 3 levels, and a tensor of 64 axes 80 tokens. The rest is for unknown fields.
constexpr int max_depth = 8, max_tensor_tokens = 1024;

/// A field is empty if it is missing or has the wrong form.
struct TensorFields {
  using Counts = std::optional<std::vector<std::uint64_t>>;

  Counts* list_called(std::string_view field) {
    return field == "shape" ? &shape : field == "data_offsets" ? &offsets : nullptr;
  }

  TensorEntry entry(const std::string& name) const {
    constexpr std::string_view counts = "must be a list of whole numbers, none negative";
    if (!dtype) fail("it has no dtype");
    if (!offsets) fail("its data_offsets {}", counts);
    if (offsets->size() != 2 || offsets->front() > offsets->back())
      fail("its data_offsets must be a start and an end, in order");
    if (!shape) fail("its shape {}", counts);
    return {name, *dtype, checked_shape(*shape), offsets->front(), offsets->back()};
  }

  std::optional<std::string> dtype;
  Counts shape, offsets;
};

/// An entry is at depth 1, its fields at depth 2, and the items of their lists at depth 3.
class HeaderEvents final : public Json::json_sax_t {
 public:
  explicit HeaderEvents(std::size_t offset) : offset_(offset) {}

  bool key(std::string& text) override {
    if (depth_ == 1) {
      name_ = std::move(text);
      field_.clear();
      fields_ = {};
      tokens_ = 0;
    } else if (depth_ == 2) {
      field_ = std::move(text);
    }
    return true;
  }

  bool string(std::string& text) override {
    if (depth_ != 2) return other_value();
    // Only the header's size limits the strings of the metadata.
    if (in_metadata()) {
      header.metadata.insert_or_assign(std::move(field_), std::move(text));
      return true;
    }
    if (field_ == "dtype") fields_.dtype = std::move(text);
    return other_value();
  }

  bool number_unsigned(std::uint64_t number) override {
    TensorFields::Counts* list = fields_.list_called(field_);
    if (depth_ != 3 || list == nullptr || !*list) return other_value();
    (*list)->push_back(number);
    return count_token();
  }

  bool start_array(std::size_t /*size*/) override {
    take_other();
    TensorFields::Counts* list = fields_.list_called(field_);
    if (depth_ == 2 && list != nullptr) list->emplace();
    return descend();
  }

  bool start_object(std::size_t /*size*/) override {
    if (depth_ > 1) take_other();
    return descend();
  }

  bool end_array() override { return end_object(); }
  bool end_object() override {
    --depth_;
    return end_value();
  }

  bool null() override { return (depth_ == 1 && in_metadata()) || other_value(); }
  bool boolean(bool /*value*/) override { return other_value(); }
  bool number_integer(std::int64_t /*value*/) override { return other_value(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override {
    return other_value();
  }
  bool binary(Json::binary_t& /*value*/) override { return other_value(); }

  bool parse_error(std::size_t read, const std::string& /*token*/,
                   const Json::exception& error) override {
    if (dynamic_cast<const Json::out_of_range*>(&error) != nullptr)
      fail("{}: it has a number that is too large", tensor_called(name_));
    fail("its header is damaged: the JSON breaks at byte {}", offset_ + read - 1);
  }

  SafetensorsHeader header;

 private:
  bool in_metadata() const { return name_ == metadata_key; }

  bool count_token() {
    if (++tokens_ > max_tensor_tokens) fail("{}: its entry is too long", tensor_called(name_));
    return true;
  }

  bool descend() {
    if (++depth_ > max_depth) fail("its header nests more than {} levels deep", max_depth);
    return true;
  }

  /// Of a value that belongs in neither the metadata nor a list of counts.
  void take_other() {
    if (in_metadata()) fail("its metadata must map names to strings");
    if (TensorFields::Counts* list = fields_.list_called(field_)) list->reset();
    count_token();
  }

  bool other_value() {
    take_other();
    return end_value();
  }

  bool end_value() {
    if (depth_ == 1 && !in_metadata())
      header.tensors.push_back(naming(tensor_called(name_), [&] { return fields_.entry(name_); }));
    return true;
  }

  std::size_t offset_;
  int depth_ = 0, tokens_ = 0;
  std::string name_, field_;
  TensorFields fields_;
};

std::string json_string(std::string_view text) {
  try {
    return Json(text).dump();
  } catch (const Json::type_error&) {
    fail("names and metadata must be valid UTF-8");
  }
}

/// From each key to the JSON of its value.
using JsonMembers = std::map<std::string_view, std::string>;

std::string json_object(const JsonMembers& members) {
  std::string text = "{";
  for (const auto& [key, value] : members)
    text += fmt::format("{}{}:{}", text.size() > 1 ? "," : "", json_string(key), value);
  return text += '}';
}

}  // namespace

SafetensorsHeader parse_safetensors_json(std::string_view text, std::size_t offset) {
  HeaderEvents events(offset);
  Json::sax_parse(text, &events);
  return std::move(events.header);
}

std::string safetensors_json(std::span<const TensorEntry> tensors,
                             const Safetensors::Metadata& metadata) {
  JsonMembers entries, notes;
  for (const auto& [key, value] : metadata) notes[key] = json_string(value);
  if (!notes.empty()) entries[metadata_key] = json_object(notes);
  for (const TensorEntry& tensor : tensors) {
    if (tensor.name == metadata_key) fail("the format reserves the name {}", metadata_key);
    entries[tensor.name] =
        fmt::format(R"({{"data_offsets":[{},{}],"dtype":"{}","shape":[{}]}})", tensor.begin,
                    tensor.end, tensor.dtype, fmt::join(extents_of(tensor.shape), ","));
  }
  return json_object(entries);
}

}  // namespace weft::detail::io
