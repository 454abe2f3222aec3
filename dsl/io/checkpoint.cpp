#include <weft/array/array.hpp>
#include <weft/io/checkpoint.hpp>
#include <weft/io/safetensors.hpp>
#include "dsl/core/file_errors.hpp"
#include "dsl/graph/random_state.hpp"
#include "dsl/io/checkpoint_contents.hpp"
#include "dsl/io/payload.hpp"
#include "dsl/run/results.hpp"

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

std::string gradient_name(const CheckpointLeaf& leaf) { return leaf.name + "#grad"; }

/// It shares the gradient's memory.
NodeRef gradient_array(Node& leaf) {
  Stored gradient = gradient_storage(leaf, leaf.shape);
  gradient.shape = without_lengths(gradient.shape);
  return array_node(std::move(gradient));
}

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

/// A running statistic that was saved in its layer's narrow type.
bool is_widened(Node& leaf, std::string_view saved_type) {
  const TensorState& state = leaf.tensor();
  return state.duty == Duty::running_statistic && saved_type == facts(state.parameter->type).name;
}

void check_saved_leaf(const Safetensors& file, const Safetensors::Metadata& metadata,
                      const std::string& name, Node& leaf) {
  if (!file.contains(name)) fail("the code has it, but the checkpoint doesn't");
  const auto noted = metadata.find("weft.type." + name);
  const std::string carried = file.type_name(name);
  const std::string& type = noted == metadata.end() ? carried : noted->second;
  if (type != facts(leaf.type).name && !is_widened(leaf, type))
    fail("it has type {}, but the code's has {}", excerpt(type), excerpt(facts(leaf.type).name));
  if (const std::string_view carrier = facts(carrier_of(leaf.type).type).name;
      type == facts(leaf.type).name && carried != carrier)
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
                        const std::string& path, const std::string& name, Node& leaf) {
  const std::string subject = path + ": " + tensor_called(name);
  naming(subject, [&] { check_saved_leaf(file, metadata, name, leaf); });
  NodeRef carried = load_member(file, name, carrier_of(leaf.type).type);
  if (carried->type == leaf.type) return carried;
  return naming(subject, [&] {
    const Shape shape = without_lengths(leaf.shape);
    return make_array(
        leaf.type, shape, first_element(carried), shape.size(),
        is_quantised(leaf.type) ? saved_quantisation(metadata, name) : Quantisation());
  });
}

/// Matches a file to code. All that can fail comes first, even making room for a parameter that
/// hasn't been drawn yet.
class Restoration {
 public:
  Restoration(const FilePath& path, const Code& code, const CheckpointOptions& options)
      : path_(path.text), file_(path), metadata_(file_.metadata()), contents_(code) {
    naming(path_, [&] {
      check_checkpoint_version(metadata_);
      random_ = {metadata_number<std::uint64_t>(metadata_, "weft.seed"),
                 metadata_number<std::uint64_t>(metadata_, "weft.keys_drawn")};
      if (!is_annotated()) match_plain_file();
      check_repeats();
      if (!options.partial) check_none_left_over();
    });
    for (const CheckpointLeaf& leaf : contents_.leaves) read(leaf);
    for (const auto& [follower, leader] : shared_counts_) {
      const auto copy = std::ranges::find(copies_, leader, &Copy::leaf);
      add_copy(*follower, Stored(copy->saved));
    }
  }

  void apply() {
    for (auto& [leaf, saved, place] : copies_) {
      copy_stored(saved, place);
      place.storage->memory.quantisation = saved.storage->memory.quantisation;
      leaf->value = std::move(place);
    }
    for (const auto& [leaf, holds] : gradients_) leaf->tensor().holds_gradient = holds;
    if (contents_.updates_parameters) set_random_state(random_);
  }

 private:
  struct Copy {
    Node* leaf;
    Stored saved, place;
  };

  /// Whether it says which of its tensors are parameters, and where repeats are in the graph.
  bool is_annotated() const { return metadata_.contains("weft.updates_parameters"); }

  /// Such a file has its repeats in order of creation, and one count of steps for each optimiser.
  void match_plain_file() {
    std::vector<CheckpointLeaf>& leaves = contents_.leaves;
    std::ranges::stable_sort(leaves, {}, [](const CheckpointLeaf& leaf) { return leaf.node->id; });
    const auto is_count = [](Node* node) { return node->tensor().duty == Duty::step_count; };
    const auto is_saved = [&](Node* node) {
      return file_.contains(checkpoint_name(node->label, 1));
    };
    std::map<const Storage*, Node*> leaders;
    for (const CheckpointLeaf& leaf : leaves) {
      if (!is_count(leaf.node)) continue;
      Node*& leader = leaders[leaf.node->value.storage.get()];
      if (leader == nullptr || (!is_saved(leader) && is_saved(leaf.node))) leader = leaf.node;
    }
    std::erase_if(leaves, [&](const CheckpointLeaf& leaf) {
      Node* leader = is_count(leaf.node) ? leaders.at(leaf.node->value.storage.get()) : leaf.node;
      if (leader != leaf.node) shared_counts_.emplace_back(leaf.node, leader);
      return leader != leaf.node;
    });
    contents_.give_names();
  }

  /// A guess about which repeat is which could swap two layers.
  void check_repeats() const {
    for (const CheckpointLeaf& leaf : contents_.leaves) {
      if (leaf.node->tensor().duty == Duty::noise_key) continue;
      const int count = contents_.occurrences.at(leaf.node->label);
      if (const std::string next = checkpoint_name(leaf.node->label, count + 1);
          file_.contains(next)) {
        fail("it has {}, but the code has only {} with that label; give them labels of their own",
             tensor_called(next), count);
      }
      const std::string key = "weft.place." + leaf.name;
      if (leaf.place && metadata_.contains(key) &&
          metadata_number<int>(metadata_, key) != *leaf.place) {
        fail(
            "the {} tensors labelled {} were made in another order, or are used in another, than "
            "when they were saved; make and use them as then, or give them labels of their own",
            count, excerpt(leaf.node->label));
      }
    }
  }

  void check_none_left_over() const {
    boost::unordered_flat_set<std::string> wanted;
    for (const CheckpointLeaf& leaf : contents_.leaves) wanted.insert(leaf.name);
    for (const std::string& name : file_.names()) {
      if (wanted.contains(name) || !metadata_.contains("weft.parameter." + name)) continue;
      fail(
          "it has the parameter {}, which the code lacks; to load part of a model, pass "
          "{{.partial = true}}",
          excerpt(name));
    }
  }

  /// Noise goes on where the same kind of run does. A trained model that only samples keeps the
  /// noise that its own seed gives.
  bool resumes_noise() const {
    return contents_.updates_parameters || !is_annotated() ||
           metadata_.at("weft.updates_parameters") == "0";
  }

  void read(const CheckpointLeaf& leaf) {
    Node& node = *leaf.node;
    const TensorState& state = node.tensor();
    if (state.duty == Duty::noise_key && !resumes_noise()) return;
    const bool may_start_fresh =
        state.duty == Duty::noise_key ||
        (state.duty == Duty::running_statistic && leaf.is_carried && !is_annotated());
    add_copy(node, (may_start_fresh && !file_.contains(leaf.name)
                        ? filled_array(node.type, node.shape, state.first_value)
                        : read_saved_leaf(file_, metadata_, path_, leaf.name, node))
                       ->value);
    if (!leaf.keeps_gradient) return;
    const bool is_saved = file_.contains(gradient_name(leaf));
    Node& gradient = *gradient_arrays_.emplace_back(gradient_array(node));
    add_copy(gradient,
             (is_saved ? read_saved_leaf(file_, metadata_, path_, gradient_name(leaf), gradient)
                       : filled_array(gradient.type, gradient.shape, 0))
                 ->value);
    if (is_annotated()) gradients_.emplace_back(&node, is_saved);
  }

  void add_copy(Node& leaf, const Stored& saved) {
    copies_.push_back(
        {&leaf, saved, leaf.value.storage ? leaf.value : Stored::allocate(leaf.type, leaf.shape)});
  }

  std::string path_;
  Safetensors file_;
  Safetensors::Metadata metadata_;
  CheckpointContents contents_;
  RandomState random_;
  /// Each count that the file lacks, and the one that stands for it.
  std::vector<std::pair<Node*, Node*>> shared_counts_;
  std::vector<NodeRef> gradient_arrays_;
  std::vector<std::pair<Node*, bool>> gradients_;
  std::vector<Copy> copies_;
};

}  // namespace
}  // namespace weft::detail::io

void weft::save_checkpoint(const detail::FilePath& path, const Code& code) {
  using namespace detail;
  const RandomState random = random_state();
  const io::CheckpointContents contents(code);
  Safetensors::Metadata metadata{
      {"weft.checkpoint", std::to_string(io::checkpoint_version)},
      {"weft.seed", std::to_string(random.seed)},
      {"weft.keys_drawn", std::to_string(random.keys_drawn)},
      {"weft.updates_parameters", contents.updates_parameters ? "1" : "0"}};
  std::vector<NamedArray> arrays;
  const auto add = [&](const std::string& name, Node& leaf) {
    arrays.push_back(io::carried_array(name, leaf));
    if (io::carrier_of(leaf.type).type != leaf.type)
      metadata["weft.type." + name] = facts(leaf.type).name;
    if (is_quantised(leaf.type)) {
      const Quantisation codes = leaf.value.storage->memory.quantisation;
      metadata["weft.scale." + name] = fmt::format("{}", codes.scale);
      metadata["weft.zero_point." + name] = std::to_string(codes.zero_point);
    }
  };
  for (const io::CheckpointLeaf& leaf : contents.leaves) {
    Node& node = *leaf.node;
    add(leaf.name, node);
    if (node.kind == Node::Kind::param) metadata["weft.parameter." + leaf.name] = "1";
    if (leaf.place && contents.occurrences.at(node.label) > 1)
      metadata["weft.place." + leaf.name] = std::to_string(*leaf.place);
    if (leaf.keeps_gradient && node.tensor().holds_gradient)
      add(io::gradient_name(leaf), *io::gradient_array(node));
  }
  save_safetensors(path, arrays, metadata);
}

void weft::load_checkpoint(const detail::FilePath& path, const Code& code,
                           const CheckpointOptions& options) {
  detail::io::Restoration(path, code, options).apply();
}
