// Values in nested brackets, and the options in force.
#include <weft/view/tensors.hpp>
#include <weft/view/values.hpp>
#include "dsl/core/locks.hpp"
#include "dsl/core/numbers.hpp"
#include "dsl/graph/node.hpp"
#include "dsl/view/elision.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace weft {
namespace detail {
namespace {

PrintOptions program_options;
thread_local std::optional<PrintOptions> scoped_options;

PrintOptions checked(const PrintOptions& options) {
  require_precision("PrintOptions: precision", options.precision);
  const auto require = [](std::string_view name, std::int64_t value, std::int64_t least) {
    if (value < least) fail("PrintOptions: {} must be at least {}, not {}", name, least, value);
  };
  require("threshold", options.threshold, 0);
  require("edgeitems", options.edgeitems, 0);
  require("linewidth", options.linewidth, 1);
  return options;
}

/// Reads the elements that are shown, since they all decide the format, and then writes them.
class BracketWriter {
 public:
  BracketWriter(const Stored& array, const PrintOptions& options)
      : array_(array), linewidth_(options.linewidth), format_(array.storage->type, 0) {
    const bool summarised = array.shape.size() > options.threshold;
    for (const Axis& axis : array.shape.axes()) {
      const std::int64_t limit = 2 * std::min(options.edgeitems, axis.extent);
      indices_.push_back(shown_indices(axis.extent, summarised ? limit : axis.extent));
    }
    read(0, array.offset);
    format_ =
        ElementFormat::fitted(array.storage->type, cells_, options.precision, options.sci_mode);
  }

  std::string text() && {
    write(0);
    return std::move(text_);
  }

 private:
  void read(std::size_t axis, std::int64_t place) {
    if (axis == indices_.size()) return cells_.push_back(array_.read(place));
    for (const std::int64_t index : indices_[axis]) {
      if (index != elided) read(axis + 1, place + index * array_.strides[axis]);
    }
  }

  void write(std::size_t axis) {
    if (axis == indices_.size()) {
      text_ += format_(cells_[written_++]);
      return;
    }
    const std::vector<std::int64_t>& indices = indices_[axis];
    const std::size_t inner_axes = indices_.size() - axis - 1;
    const std::string line_break =
        ',' + std::string(std::max<std::size_t>(inner_axes, 1), '\n') + std::string(axis + 1, ' ');
    const std::size_t per_line = inner_axes == 0 ? elements_per_line() : 1;
    text_ += '[';
    for (std::size_t i = 0; i < indices.size(); ++i) {
      if (i > 0) text_ += i % per_line == 0 ? std::string_view(line_break) : ", ";
      if (indices[i] != elided) {
        write(axis + 1);
      } else {
        text_ += inner_axes == 0 && i > 0 ? " ..." : "...";
      }
    }
    text_ += ']';
  }

  std::int64_t elements_per_line() const {
    const std::int64_t room = linewidth_ - (std::ssize(indices_) - 1);
    return std::max<std::int64_t>(room / static_cast<std::int64_t>(format_.width() + 2), 1);
  }

  const Stored& array_;
  std::int64_t linewidth_;
  ElementFormat format_;
  std::vector<std::vector<std::int64_t>> indices_;
  std::vector<Cell> cells_;
  std::size_t written_ = 0;
  std::string text_;
};

}  // namespace

std::string values_text(const NodeRef& array, const PrintOptions& options) {
  checked(options);
  const Stored& stored = node_in(array).value;
  return stored.shape.size() == 0 ? "[]" : BracketWriter(stored, options).text();
}

fmt::format_context::iterator ValuesFormatter::write(const NodeRef& array,
                                                     fmt::format_context& context) const {
  PrintOptions options = print_options();
  if (precision_ >= 0) options.precision = precision_;
  if (node_in(array).kind == Node::Kind::array)
    return fmt::format_to(context.out(), "{}", values_text(array, options));
  const PrintScope scope(options);
  return fmt::format_to(context.out(), "{}", tensor_text(array, {}, {}));
}

void ValuesFormatter::reject_format_other_than_precision() {
  fail("an array's format is {{}}, or a precision from 0 to {} as in {{:.2}}", max_precision);
}

}  // namespace detail

using namespace detail;

PrintOptions print_options() {
  if (scoped_options) return *scoped_options;
  const auto lock = lock_global(Global::print_options);
  return program_options;
}

void set_print_options(const PrintOptions& options) {
  const auto lock = lock_global(Global::print_options);
  program_options = checked(options);
}

PrintScope::PrintScope(const PrintOptions& options)
    : outer_(std::exchange(scoped_options, checked(options))) {}

PrintScope::~PrintScope() { scoped_options = outer_; }

}  // namespace weft
