#include <weft/io/parameters.hpp>
#include <weft/io/safetensors.hpp>
#include "dsl/core/file_errors.hpp"
#include "dsl/graph/inference.hpp"
#include "dsl/io/payload.hpp"
#include "dsl/io/tensor_file.hpp"
#include "dsl/run/results.hpp"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>

namespace weft::detail::io {
namespace {

using LeavesByName = std::map<std::string, NodeRef>;

LeavesByName by_name_in_file(const SomeParameters& tensors, const Rename& rename, Where where) {
  LeavesByName named;
  for (const NodeRef& leaf : tensors.nodes) {
    if (!node_in(leaf).is_param_or_state())
      fail_at(where, "{} is neither a parameter nor state", leaf->name());
    const auto& [name, first] =
        *named.emplace(rename ? rename(leaf->label) : leaf->label, leaf).first;
    if (first.get() != leaf.get()) {
      fail_at(where, "{} (made at {}) and {} (made at {}) would both be {} in the file",
              first->label, line_text(first->where), leaf->label, line_text(leaf->where),
              excerpt(name));
    }
  }
  return named;
}

bool fits(const Node& leaf, const Shape& stored) {
  if (!leaf.pending) return std::ranges::equal(extents_of(leaf.shape), extents_of(stored));
  const std::optional<Sketch> offered = sketch_from_values(leaf, stored);
  return offered && sketches_fit(sketch_of(leaf), *offered);
}

/// Whether reals would become integers or the other way round, as quantised weights would.
bool changes_kind(const Node& leaf, std::string_view stored) {
  return is_inexact(leaf.type) != is_inexact(type_named(stored));
}

/// Throws one error for all that the two sides disagree on.
void require_agreement(const Archive& archive, const LeavesByName& named,
                       const LoadOptions& options, Where where) {
  std::vector<std::string> missing, left_over, misfits;
  for (const auto& [name, leaf] : named) {
    const std::string both =
        excerpt(name) + (name == leaf->label ? "" : fmt::format(" (for {})", leaf->label));
    if (!archive.contains(name)) {
      missing.push_back(both);
    } else if (!fits(*leaf, archive.shape(name)) || changes_kind(*leaf, archive.type_name(name))) {
      misfits.push_back(
          fmt::format("{} is {} of shape {} in the file, but {} of shape {} in the model", both,
                      archive.type_name(name), archive.shape(name), facts(leaf->type).name,
                      to_string(sketch_of(*leaf))));
    }
  }
  for (const std::string& name : archive.names()) {
    const auto matches = [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    };
    if (!named.contains(name) && std::ranges::none_of(options.unused, matches))
      left_over.push_back(excerpt(name));
  }
  std::string faults;
  if (!missing.empty()) faults += "\n  only the model has " + some_of(missing);
  if (!left_over.empty()) {
    faults += fmt::format("\n  only the file has {}; to leave some out, list them in {{.unused}}",
                          some_of(left_over));
  }
  if (!misfits.empty()) faults += "\n  " + some_of(misfits, "\n  ");
  if (!faults.empty())
    fail_at(where, "{}: the file's weights don't match the model's:{}", archive.path(), faults);
}

}  // namespace
}  // namespace weft::detail::io

void weft::load_parameters(const Archive& archive, const detail::SomeParameters& tensors,
                           const Rename& rename, const LoadOptions& options,
                           std::source_location where) {
  using namespace detail;
  const io::LeavesByName named = io::by_name_in_file(tensors, rename, where);
  settle_those_in_use(tensors.nodes);
  io::require_agreement(archive, named, options, where);
  // What is still open comes from the file, and each shape may then say more about the others.
  for (const auto& [name, leaf] : named) {
    const auto offered =
        leaf->pending ? sketch_from_values(*leaf, archive.shape(name)) : std::nullopt;
    if (offered && sketches_fit(sketch_of(*leaf), *offered)) teach(*leaf, *offered);
  }
  settle(tensors.nodes);
  io::require_agreement(archive, named, options, where);
  std::vector<std::pair<NodeRef, NodeRef>> loaded;
  for (const auto& [name, leaf] : named)
    loaded.emplace_back(leaf, load_member(archive, name, leaf->type, where));
  // Each array goes as soon as it is copied, so a new model needs room for its weights only once.
  for (; !loaded.empty(); loaded.pop_back())
    set_leaf(loaded.back().first, loaded.back().second, where);
}

void weft::save_parameters(const detail::FilePath& path, const detail::SomeParameters& tensors,
                           const Rename& rename) {
  using namespace detail;
  settle(tensors.nodes);
  std::vector<NamedArray> arrays;
  for (const auto& [name, leaf] : io::by_name_in_file(tensors, rename, path.where)) {
    Stored value = leaf_value(*leaf);
    value.shape = without_lengths(value.shape);
    arrays.emplace_back(name, Wrap{array_node(std::move(value))});
  }
  // transformers refuses a file that doesn't say whose layout it has.
  save_safetensors(path, arrays, {{"format", "pt"}});
}
