// Writes one kernel's text. In it, x0, x1… are a point's coordinates, p0, p1… the buffers and
// v0, v1… the steps of a formula. I and U are the signed and unsigned types of indices.
#pragma once
#include "kernels/hip/emit/module.hpp"
#include "kernels/hip/plan/methods.hpp"

#include <fmt/format.h>

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::detail::hip {

std::string_view type_name(Type type);
std::string literal(const Cell& value, Type compute);

/// A device function for each row of the op table that a module uses, at each type.
class OpFunctions {
 public:
  const std::string& name_of(const Op& op, Type type);
  std::string text;

 private:
  std::map<std::pair<const Op*, Type>, std::string> names_;
};

class Writer {
 public:
  Writer(const std::vector<Buffer>& all, std::span<const int> group_sizes, OpFunctions& functions)
      : buffers(all), ops(functions), group_sizes_(group_sizes) {}

  template <class... Values>
  void line(fmt::format_string<Values...> format, Values&&... values) {
    text.append(2 * depth_, ' ');
    fmt::format_to(std::back_inserter(text), format, std::forward<Values>(values)...);
    text += '\n';
  }
  /// Writes `header {`, the body and `}` with the ending.
  void block(std::string_view header, const std::function<void()>& body,
             std::string_view ending = {});

  /// Declares the coordinates that a flat number stands for. With lanes, it counts vectors.
  void coordinates(const AxisList& axes, std::string_view flat, Lanes lanes = {});
  /// The access's number at this point, or at the lane `lane` of this axis.
  std::string affine(const Access& access, int lane_axis = -1) const;
  /// The same, from where its buffer's pointer points, and with an index that is data.
  std::string place(const Access& access, int lane_axis = -1, std::string_view index = {});
  const std::string& pointer(const Access& access, bool writes = false);
  bool has_vectors(const Access& access, Lanes lanes) const;

  /// An element as it is stored, and the conversions between that and its compute type.
  std::string element(const Access& access, std::string_view at);
  std::string decoded(int buffer, const std::string& stored);
  std::string encoded(int buffer, const std::string& value);
  std::string load(const Access& access, std::string_view at) {
    return decoded(access.buffer, element(access, at));
  }
  void store(const Access& access, std::string_view at, const std::string& value);

  /// Adds a parameter that nothing else uses, and gives its name.
  std::string add_parameter(const Argument& argument);
  /// From now on, the buffer is at this address.
  void define_pointer(int buffer, std::string_view address);
  std::string parameter_type(const Argument& argument) const;

  const Space& space() const { return task->kernel.space; }

  const std::vector<Buffer>& buffers;
  OpFunctions& ops;
  const Task* task = nullptr;
  std::string text;
  std::vector<Argument> arguments;

 private:
  struct Pointer {
    std::string name;
    /// The element that it points to.
    std::int64_t base;
    int argument;
  };
  Pointer& pointer_of(const Access& access);
  bool may_alias(int buffer) const { return group_sizes_[buffers[buffer].group] > 1; }
  std::string quantisation(int buffer);

  std::span<const int> group_sizes_;
  std::size_t depth_ = 1;
  std::map<int, Pointer> pointers_;
  std::map<int, std::string> quantisations_;
};

struct Condition {
  AxisSet axes;
  std::string text;
  /// It leaves out a whole element of the target, and not only a term of it.
  bool is_for_output;
};
/// What a point must meet: the bounds, and the run-time lengths.
std::vector<Condition> conditions_of(Writer& writer);
inline bool is_any(const Condition& /*condition*/) { return true; }
/// Writes the statement `leave` for a point that fails one of those that are chosen.
void write_test(Writer& writer, std::string_view leave,
                const std::function<bool(const Condition&)>& chosen);

struct Evaluation {
  const Formula& formula;
  std::vector<int> roots{};
  std::span<const Store> stores{};
  Lanes lanes{};
  /// The variable that holds what a load would read, or nothing.
  std::function<std::string(const Access&)> held{};
  /// Whether stores go to those variables too.
  bool holds_stores = false;

  std::string variable_for(const Access& access) const { return held ? held(access) : ""; }
};
/// Computes the roots and makes the stores. `use` writes what is done with the roots, at each lane.
void write_formula(Writer& writer, const Evaluation& evaluation,
                   const std::function<void()>& use = {});
std::string value_of(const Formula& formula, int step);

// Parts that the methods share.
void write_items(Writer& writer, std::int64_t items, const std::function<void()>& body);
std::string in_vectors(Lanes lanes);
Type folded_type(const Writer& writer);
std::string fold_of(Writer& writer, std::string_view held, std::string_view value);
std::string neutral_in(const Writer& writer);
/// With `total` folded and the kept coordinates declared: the head's store, and the epilogue.
void write_finish(Writer& writer);
/// The same for `totals`, which has one for each lane.
void write_finish_of_vector(Writer& writer, Lanes lanes);

/// What a reduction carries, as its kernel's text has it.
struct Carried {
  std::string type, neutral;
  /// That of one point.
  std::string element;
  std::int64_t bytes;
};
/// Defines `fold`, which joins two.
Carried write_carried(Writer& writer);

/// What a task's loop needs of its launch.
struct Needs {
  std::int64_t tiles = 1, shared_bytes = 0;
  std::string method;
  /// Asked for two at once on a multiprocessor, the compiler keeps to 128 registers, and doesn't
  /// spill for fewer. With 0 it is asked for nothing.
  int blocks_at_once = 0;
  /// For a region's own buffers.
  std::int64_t local_bytes = 0;
};

/// HIP counts a grid's threads in 32 bits. Blocks loop over what is left.
inline constexpr std::int64_t most_blocks = 1 << 20;

/// By one of those below.
Needs write_task(Writer& writer, const Task& task);
Needs write_pointwise(Writer& writer);
Needs write_reduction(Writer& writer);
Needs write_ordered(Writer& writer);
Needs write_sort_step(Writer& writer);
Needs write_contraction(Writer& writer);
Needs write_held_region(Writer& writer, const Bundle& bundle);
/// It resizes the buffers of a block that don't fit in `shared_room` bytes, to hold every block's.
Needs write_region(Writer& writer, const Bundle& bundle, std::vector<Buffer>& buffers,
                   std::int64_t shared_room);

}  // namespace weft::detail::hip
