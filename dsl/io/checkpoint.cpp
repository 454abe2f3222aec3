#include <weft/internal/graph/inference.hpp>
#include <weft/internal/graph/random_state.hpp>
#include <weft/internal/io/errors.hpp>
#include <weft/internal/io/payload.hpp>
#include <weft/internal/lower/lowering.hpp>
#include <weft/io/checkpoint.hpp>
#include <weft/io/safetensors.hpp>

#include <algorithm>
#include <charconv>
#include <map>

namespace weft::detail::io {
namespace {

constexpr std::uint64_t checkpoint_version = 1;

/// How elements are stored: as `lanes` of a type that safetensors has, along a new last axis.
struct Carrier {
  Type type;
  std::int64_t lanes = 1;
};

Carrier carrier_of(Type type) {
  switch (type) {
    case Type::u4:
    case Type::qu8: return {Type::u8};
    case Type::i4:
    case Type::qi8: return {Type::i8};
    case Type::c16: return {Type::f16, 2};
    case Type::c64: return {Type::f64, 2};
    case Type::u4x32: return {Type::u32, 4};
    default: return {type};
  }
}

Shape carrier_shape(const Node& leaf) {
  std::vector<std::int64_t> extents = extents_of(leaf.shape);
  if (const std::int64_t lanes = carrier_of(leaf.type).lanes; lanes > 1) extents.push_back(lanes);
  return Shape(extents);
}

/// `w`, `w#2`, `w#3`. A label's own `#` is doubled, so that no two names are the same.
std::string checkpoint_name(std::string_view label, int occurrence) {
  std::string name;
  for (const char letter : label) name.append(letter == '#' ? 2 : 1, letter);
  return occurrence == 1 ? name : fmt::format("{}#{}", name, occurrence);
}

/// The params and state that code reaches.
struct CheckpointLeaves {
  explicit CheckpointLeaves(const Code& code) {
    settle(steps_of(code));
    std::vector<Node*> nodes = reachable(steps_of(code));
    std::ranges::stable_sort(nodes, {}, &Node::id);
    for (Node* node : nodes) {
      if (node->kind == Node::Kind::param || node->kind == Node::Kind::state)
        named.emplace_back(checkpoint_name(node->label, ++occurrences[node->label]), node);
    }
  }

  std::vector<std::pair<std::string, Node*>> named;
  std::map<std::string, int> occurrences;
};

NamedArray carried_array(const std::string& name, Node& leaf) {
  Stored value = leaf_value(leaf);
  value.shape = without_lengths(value.shape);
  NodeRef array = array_node(std::move(value));
  const Type type = carrier_of(leaf.type).type;
  if (type != leaf.type) {
    const NodeRef carried = array_node(Stored::allocate(type, carrier_shape(leaf)));
    copy_elements(array, first_element(carried));
    array = carried;
  }
  return {name, Wrap{array}};
}

template <class T>
T metadata_number(const Safetensors::Metadata& metadata, const std::string& key) {
  const auto found = metadata.find(key);
  if (found == metadata.end()) fail("its metadata lacks {}", excerpt(key));
  const std::string& text = found->second;
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size())
    fail("its metadata has {} for {}, which isn't a number that fits", excerpt(text), excerpt(key));
  return number;
}

void check_checkpoint_version(const Safetensors::Metadata& metadata) {
  if (!metadata.contains("weft.checkpoint"))
    fail("not a checkpoint: it is a safetensors file with no format version");
  const auto version = metadata_number<std::uint64_t>(metadata, "weft.checkpoint");
  if (version != checkpoint_version) {
    fail("it is a checkpoint of version {}, but this Weft reads version {}{}", version,
         checkpoint_version, version > checkpoint_version ? "; use a newer Weft" : "");
  }
}

/// Which of the file's repeats the code lacks can't be told, and a guess could swap two layers.
void check_repeats(const Safetensors& file, const CheckpointLeaves& leaves) {
  for (const auto& [label, count] : leaves.occurrences) {
    if (const std::string next = checkpoint_name(label, count + 1); file.contains(next)) {
      fail("it has {}, but the code has only {} with that label; give them labels of their own",
           tensor_called(next), count);
    }
  }
}

void check_saved_leaf(const Safetensors& file, const Safetensors::Metadata& metadata,
                      const std::string& name, const Node& leaf) {
  if (!file.contains(name)) fail("the code has it, but the checkpoint doesn't");
  const auto noted = metadata.find("weft.type." + name);
  const std::string carried = file.type_name(name);
  const std::string& type = noted == metadata.end() ? carried : noted->second;
  if (type != facts(leaf.type).name)
    fail("it has type {}, but the code's has {}", excerpt(type), excerpt(facts(leaf.type).name));
  if (const std::string_view carrier = facts(carrier_of(leaf.type).type).name; carried != carrier)
    fail("{} is stored as {}, not as {}", type, carrier, excerpt(carried));
  if (file.shape(name) != carrier_shape(leaf))
    fail("it has shape {}, but the code's needs {}", file.shape(name), carrier_shape(leaf));
}

Quantisation saved_quantisation(const Safetensors::Metadata& metadata, const std::string& name) {
  return {metadata_number<float>(metadata, "weft.scale." + name),
          metadata_number<std::int32_t>(metadata, "weft.zero_point." + name)};
}

/// An array of the leaf's type and extents.
NodeRef read_saved_leaf(const Safetensors& file, const Safetensors::Metadata& metadata,
                        const std::string& path, const std::string& name, const Node& leaf) {
  const std::string subject = path + ": " + tensor_called(name);
  naming(subject, [&] { check_saved_leaf(file, metadata, name, leaf); });
  NodeRef carried = load_member(file, name, Type::none);
  if (carried->type == leaf.type) return carried;
  return naming(subject, [&] {
    const Shape shape = without_lengths(leaf.shape);
    return make_array(
        leaf.type, shape, first_element(carried), shape.size(),
        is_quantised(leaf.type) ? saved_quantisation(metadata, name) : Quantisation());
  });
}

}  // namespace
}  // namespace weft::detail::io

void weft::save_checkpoint(const detail::FilePath& path, const Code& code) {
  using namespace detail;
  const RandomState random = random_state();
  Safetensors::Metadata metadata{{"weft.checkpoint", std::to_string(io::checkpoint_version)},
                                 {"weft.seed", std::to_string(random.seed)},
                                 {"weft.keys_drawn", std::to_string(random.keys_drawn)}};
  const io::CheckpointLeaves leaves(code);
  std::vector<NamedArray> arrays;
  for (const auto& [name, leaf] : leaves.named) {
    arrays.push_back(io::carried_array(name, *leaf));
    if (io::carrier_of(leaf->type).type != leaf->type)
      metadata["weft.type." + name] = facts(leaf->type).name;
    if (is_quantised(leaf->type)) {
      const Quantisation codes = leaf->value.storage->memory.quantisation;
      metadata["weft.scale." + name] = fmt::format("{}", codes.scale);
      metadata["weft.zero_point." + name] = std::to_string(codes.zero_point);
    }
  }
  save_safetensors(path, arrays, metadata);
}

void weft::load_checkpoint(const detail::FilePath& path, const Code& code) {
  using namespace detail;
  const Safetensors file(path);
  const Safetensors::Metadata metadata = file.metadata();
  const io::CheckpointLeaves leaves(code);
  const RandomState random = io::naming(path.text, [&] {
    io::check_checkpoint_version(metadata);
    io::check_repeats(file, leaves);
    return RandomState{io::metadata_number<std::uint64_t>(metadata, "weft.seed"),
                       io::metadata_number<std::uint64_t>(metadata, "weft.keys_drawn")};
  });

  // All that can fail comes first, even making room for a parameter that hasn't been drawn yet.
  struct Restoration {
    Node* leaf;
    Stored saved, place;
  };
  std::vector<Restoration> restorations;
  restorations.reserve(leaves.named.size());
  for (const auto& [name, leaf] : leaves.named) {
    restorations.push_back(
        {leaf, io::read_saved_leaf(file, metadata, path.text, name, *leaf)->value,
         leaf->value.storage ? leaf->value : Stored::allocate(leaf->type, leaf->shape)});
  }
  for (auto& [leaf, saved, place] : restorations) {
    copy_stored(saved, place);
    place.storage->memory.quantisation = saved.storage->memory.quantisation;
    leaf->value = std::move(place);
  }
  set_random_state(random);
}
