#include "dsl/graph/spec_call.hpp"
#include "dsl/core/locks.hpp"
#include "dsl/graph/signature.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

struct ParsedSpec {
  std::string text;
  Spec spec;
};

/// A Spec is large, so calls share it. The cache is emptied when full, as specs may come from data.
std::shared_ptr<const ParsedSpec> parse_shared(std::string_view text, Use use, int operands,
                                               std::span<const GivenExtent> dims) {
  constexpr std::size_t capacity = 256;
  // Never destroyed, so that specs can be used as a program exits.
  static auto& cache = *new boost::unordered_flat_map<Signature, std::shared_ptr<const ParsedSpec>>;
  Signature key;
  key.add(use, operands);
  key.add(text);
  for (const GivenExtent& dim : dims) {
    key.add(dim.name);
    key.add(dim.extent);
  }

  const auto lock = lock_global(Global::specs);
  if (const auto found = cache.find(key); found != cache.end()) return found->second;
  if (cache.size() == capacity) cache.clear();
  auto parsed = std::make_shared<ParsedSpec>();
  parsed->text = text;
  parsed->spec = parse_spec(parsed->text, use, operands, dims);
  return cache[key] = std::move(parsed);
}

std::int64_t value_of_factor(const Argument& dim) {
  if (!dim.node) return dim.extent;
  if (dim.node->captured.extent < 0 || dim.node->captured.has_length())
    fail_at(dim.where, "the stride or dilation {} must be a number, but its Dim holds none",
            dim.dim);
  return dim.node->captured.extent;
}

/// With the product of their extents.
Axis as_one_axis(std::span<const Axis> axes) {
  if (axes.size() == 1) return axes[0];
  Axis product{1};
  for (const Axis& axis : axes) {
    if (axis.extent < 0 || axis.has_length()) return {Axis::dynamic};
    product.extent = checked_product(product.extent, axis.extent);
  }
  return product;
}

std::string describe_side(const Node& node, const Sketch& sketch) {
  if (node.kind == Node::Kind::array) return fmt::format(" (shape {})", to_string(sketch));
  return fmt::format(" ({}, shape {})", node.name(), to_string(sketch));
}

/// An error shows each side's label and shape. With `final`, every name must have an extent.
void solve_or_throw(Matcher& matcher, std::span<const NodeRef> nodes, std::span<const Sketch> sides,
                    bool final) {
  if (matcher.solve() && (!final || matcher.require_extents())) return;
  std::string message(matcher.error.view()), unmentioned;
  for (std::size_t side = 0; side < nodes.size(); ++side) {
    const bool is_left = side + 1 == sides.size();
    const std::string name = is_left ? "the left side" : fmt::format("operand {}", side + 1);
    std::size_t at = message.find(name);
    while (at != message.npos && is_digit(message[at + name.size()]))
      at = message.find(name, at + 1);
    const std::string details = describe_side(*nodes[side], sides[side]);
    if (at != message.npos) {
      message.insert(at + name.size(), details);
    } else if (nodes.size() <= 3) {
      unmentioned.append(unmentioned.empty() ? ", with " : " and ").append(name).append(details);
    }
  }
  throw Error(message + unmentioned);
}

}  // namespace

const Spec& spec_for(Meeting meeting, int operands, bool assigned) {
  static const std::vector<Spec>& specs = *new auto([] {
    std::vector<Spec> all;
    all.reserve(12);
    for (const bool under_assign : {false, true}) {
      for (int count = 1; count <= 3; ++count)
        all.push_back(implied_spec(Meeting::pointwise, count, under_assign));
      all.push_back(implied_spec(Meeting::transpose, 1, under_assign));
      for (int count = 2; count <= 3; ++count)
        all.push_back(implied_spec(Meeting::compose, count, under_assign));
    }
    return all;
  }());
  return specs[(assigned ? 6 : 0) + (meeting == Meeting::pointwise ? 0 : 3) + operands - 1];
}

SpecCall::SpecCall(std::string_view function, std::string_view text, Use use, int operands,
                   std::span<const Argument> arguments) {
  if (text.size() > max_spec_length)
    fail("{}: a spec has at most {} characters, not {}", function, max_spec_length, text.size());
  std::vector<GivenExtent> names;
  for (const Argument& argument : arguments) {
    if (argument.dim.empty()) continue;
    if (argument.extent < 0 || argument.extent > max_extent) {
      fail_at(argument.where, "{} \"{}\": axis {} can't have the extent {}", function, text,
              argument.dim, argument.extent);
    }
    names.push_back({argument.dim});
  }
  std::shared_ptr<const ParsedSpec> parsed = parse_shared(text, use, operands, names);
  // Calls share a spec whatever their extents are, but not whatever their strides are.
  Where of_least_factor;
  if (parsed->spec.factors.count > 0 && !parsed->spec.failed()) {
    // A factor is refused for being too small.
    std::int64_t least = max_extent;
    for (GivenExtent& name : names) {
      if (Spec::find(parsed->spec.factors, name.name) < 0) continue;
      const Argument& factor = *std::ranges::find(arguments, name.name, &Argument::dim);
      name.extent = value_of_factor(factor);
      if (name.extent < least) of_least_factor = factor.where;
      least = std::min(least, name.extent);
    }
    parsed = parse_shared(text, use, operands, names);
  }
  spec_ = &parsed->spec;
  owner_ = std::move(parsed);
  if (spec_->failed())
    fail_at(of_least_factor, "{} \"{}\": {} at position {}", function, text, spec_->error.view(),
            spec_->error_position);
  for (const Argument& argument : arguments) {
    const int name = Spec::find(spec_->names, argument.dim),
              variable = Spec::find(spec_->variables, argument.dim);
    if (name >= 0 || variable >= 0)
      dims_.push_back({name >= 0 ? name : variable, name < 0, argument.extent, argument.node});
  }
}

std::span<const Axis> SpecCall::Given::axes_in(const Matcher& matcher) const {
  if (is_variable) return matcher.variables[id].axes;
  return {&matcher.names[id], 1};
}

Matcher SpecCall::start(std::span<Sketch> sides, bool guessing) const {
  Matcher matcher(*spec_, sides, guessing);
  for (const Given& dim : dims_) {
    const Axis given = dim.capture ? dim.capture->captured : Axis{dim.extent};
    if (given.extent < 0) continue;
    if (dim.is_variable) {
      matcher.sizes[dim.id] = given.extent;
    } else {
      matcher.names[dim.id] = {given.extent, {}, given.name};
    }
  }
  return matcher;
}

void SpecCall::match(std::span<const NodeRef> nodes, std::span<Sketch> sides, bool guessing) const {
  Matcher matcher = start(sides, guessing);
  solve_or_throw(matcher, nodes, sides, false);
}

Matcher SpecCall::match_settled(std::span<const NodeRef> nodes, std::span<Sketch> sides) const {
  Matcher matcher = start(sides, false);
  solve_or_throw(matcher, nodes, sides, true);
  for (const Given& dim : dims_) {
    if (dim.capture && dim.capture->captured.extent == Axis::unknown)
      dim.capture->captured = as_one_axis(dim.axes_in(matcher));
  }
  return matcher;
}

void SpecCall::publish_dims(const Matcher& matcher, AxesOfDims& all) const {
  for (const Given& dim : dims_) {
    const std::span<const Axis> axes = dim.axes_in(matcher);
    if (dim.capture) all[dim.capture.get()].assign(axes.begin(), axes.end());
  }
}

bool SpecCall::sign(Signature& signature) const {
  signature.add(spec_->text);
  signature.add(dims_.size());
  for (const Given& dim : dims_) signature.add(dim.id, dim.is_variable, dim.extent);
  for (const Name& factor : spec_->factors) signature.add(factor.extent);
  return std::ranges::none_of(dims_, [](const Given& dim) { return bool(dim.capture); });
}

std::vector<Sketch> sides_from(std::span<const Shape> shapes, bool with_result) {
  std::vector<Sketch> sides(shapes.size() + (with_result ? 1 : 0));
  for (std::size_t i = 0; i < shapes.size(); ++i) sides[i] = sketch_of(shapes[i]);
  return sides;
}

}  // namespace weft::detail
