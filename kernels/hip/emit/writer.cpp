#include "kernels/hip/emit/writer.hpp"

#include <algorithm>
#include <cstdlib>

namespace weft::detail::hip {

void Writer::block(std::string_view header, const std::function<void()>& body,
                   std::string_view ending) {
  line("{}{}{{", header, header.empty() ? "" : " ");
  ++depth_;
  body();
  --depth_;
  line("}}{}", ending);
}

void Writer::coordinates(const AxisList& axes, std::string_view flat, Lanes lanes) {
  std::int64_t below = count_of(space(), axes) / lanes.width;
  std::string all;
  for (const int axis : axes) {
    const int width = axis == lanes.axis ? lanes.width : 1;
    const std::int64_t extent = space()[axis].extent / width;
    below /= extent;
    all += fmt::format("{}x{} = {}", all.empty() ? "" : ", ", axis, flat);
    if (below > 1) all += fmt::format(" / {}", below);
    if (axis != axes.front()) all += fmt::format(" % {}", extent);
    if (width > 1) all += fmt::format(" * {}", width);
  }
  if (!all.empty()) line("const I {};", all);
}

std::string Writer::affine(const Access& access, int lane_axis) const {
  std::string sum;
  const auto add = [&](std::int64_t factor, const std::string& variable) {
    if (factor == 0) return;
    if (factor < 0 || !sum.empty()) sum += sum.empty() ? "-" : factor < 0 ? " - " : " + ";
    sum += variable;
    if (variable.empty() || std::abs(factor) != 1)
      sum += fmt::format("{}{}", variable.empty() ? "" : " * ", std::abs(factor));
  };
  for (int axis = 0; axis < std::ssize(space()); ++axis) {
    if (space()[axis].extent > 1) add(access.strides[axis], fmt::format("x{}", axis));
  }
  if (lane_axis >= 0) add(access.strides[lane_axis], "I(lane)");
  add(access.offset, {});
  return sum.empty() ? "0" : sum;
}

std::string Writer::place(const Access& access, int lane_axis, std::string_view index) {
  Access moved = access;
  moved.offset -= pointer_of(access).base;
  const std::string sum = affine(moved, lane_axis);
  return index.empty() ? sum : fmt::format("{} + {} * {}", sum, index, access.index_stride);
}

Writer::Pointer& Writer::pointer_of(const Access& access) {
  if (const auto known = pointers_.find(access.buffer); known != pointers_.end())
    return known->second;
  // The argument takes whole vectors of the offset, so slices of one shape share their kernel.
  const Type type = buffers[access.buffer].type;
  const std::int64_t vector = 128 / facts(type).bits;
  const std::int64_t base =
      is_grouped(type) ? 0 : std::max<std::int64_t>(access.offset, 0) / vector * vector;
  const auto argument = static_cast<int>(arguments.size());
  return pointers_[access.buffer] = {add_parameter({access.buffer, bytes_for(type, base)}), base,
                                     argument};
}

const std::string& Writer::pointer(const Access& access, bool writes) {
  const Pointer& found = pointer_of(access);
  if (writes && found.argument >= 0) arguments[found.argument].is_written = true;
  return found.name;
}

std::string Writer::add_parameter(const Argument& argument) {
  arguments.push_back(argument);
  return fmt::format("p{}", arguments.size() - 1);
}

void Writer::define_pointer(int buffer, std::string_view address) {
  const Pointer fresh{fmt::format("local{}", pointers_.size()), 0, -1};
  line("{0}* const {1} = ({0}*)({2});", type_name(buffers[buffer].type),
       pointers_.try_emplace(buffer, fresh).first->second.name, address);
}

std::string Writer::parameter_type(const Argument& argument) const {
  if (argument.is_quantisation) return "u64";
  const std::string_view type = type_name(buffers[argument.buffer].type);
  if (argument.is_written) return fmt::format("{}*", type);
  return fmt::format("const {}*{}", type, may_alias(argument.buffer) ? "" : " __restrict__");
}

bool Writer::has_vectors(const Access& access, Lanes lanes) const {
  // Views that overlap keep their distance on the device, and so may not be aligned.
  return is_packed_along(space(), access, lanes) && is_addressable(buffers[access.buffer].type) &&
         !may_alias(access.buffer);
}

std::string Writer::quantisation(int buffer) {
  if (!is_quantised(buffers[buffer].type)) return {};
  std::string& name = quantisations_[buffer];
  if (name.empty()) name = add_parameter({.buffer = buffer, .is_quantisation = true});
  return ", " + name;
}

std::string Writer::element(const Access& access, std::string_view at) {
  if (const Grouping& groups = buffers[access.buffer].grouping; groups.type != Type::none) {
    return fmt::format("load_grouped<{}, {}>({}, {})", groups.row_length, groups.group_length,
                       pointer(access), at);
  }
  if (facts(buffers[access.buffer].type).bits < 8)
    return fmt::format("load_nibble({}, {})", pointer(access), at);
  return fmt::format("{}[{}]", pointer(access), at);
}

std::string Writer::decoded(int buffer, const std::string& stored) {
  const Type type = buffers[buffer].type;
  if (type == compute_type(type)) return stored;
  return fmt::format("decode({}{})", stored, quantisation(buffer));
}

std::string Writer::encoded(int buffer, const std::string& value) {
  const Type type = buffers[buffer].type;
  if (type == compute_type(type)) return value;
  return fmt::format("encode<{}>({}{})", type_name(type), value, quantisation(buffer));
}

void Writer::store(const Access& access, std::string_view at, const std::string& value) {
  const std::string &name = pointer(access, true), stored = encoded(access.buffer, value);
  if (facts(buffers[access.buffer].type).bits < 8)
    return line("store_nibble({}, {}, {});", name, at, stored);
  line("{}[{}] = {};", name, at, stored);
}

std::vector<Condition> conditions_of(Writer& writer) {
  const Space& space = writer.space();
  const std::optional<Write>& head = writer.task->kernel.head;
  const AxisSet reduced = set_of(reduced_axes(*writer.task));
  std::vector<Condition> conditions;
  for (int axis = 0; axis < std::ssize(space); ++axis) {
    if (space[axis].length == no_buffer || space[axis].extent == 1) continue;
    conditions.push_back({set_of({axis}),
                          fmt::format("x{} < *{}", axis, writer.pointer({space[axis].length})),
                          !has_axis(reduced, axis)});
  }
  if (!head) return conditions;
  for (const Bound& bound : head->bounds) {
    const AxisSet axes = axes_moving(space, bound.position);
    conditions.push_back({axes,
                          fmt::format("U({}) < {}", writer.affine(bound.position), bound.limit),
                          (axes & reduced) == 0 && !head->clears()});
  }
  return conditions;
}

void write_test(Writer& writer, std::string_view leave,
                const std::function<bool(const Condition&)>& chosen) {
  std::string all;
  for (const Condition& condition : conditions_of(writer)) {
    if (chosen(condition)) all += (all.empty() ? "" : " && ") + condition.text;
  }
  if (!all.empty()) writer.line("if (!({})) {};", all, leave);
}

}  // namespace weft::detail::hip
