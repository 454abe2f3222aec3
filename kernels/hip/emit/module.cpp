// Puts each bundle's loops in a kernel, and the kernels in a module.
#include "kernels/hip/emit/writer.hpp"
#include "kernels/hip/plan/blas.hpp"
#include "kernels/hip/runtime/gpu.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace weft::detail::hip {

extern const char* const prelude;

namespace {

/// More for a region's own buffers would leave room for too few blocks on a multiprocessor.
constexpr std::int64_t local_limit = 20 << 10;
constexpr std::int64_t largest_panels = 2 * panel_row_bytes * (128 + 128);

/// Division is several times slower in 64 bits, so those are used only where they are needed.
bool needs_wide_indices(const Bundle& bundle) {
  // With room for a grid's stride on top.
  constexpr double narrow_limit = 1 << 30;
  const auto is_wide = [](auto number) { return static_cast<double>(number) >= narrow_limit; };
  for (const Task& task : bundle.tasks) {
    const Space& space = task.kernel.space;
    const double kept = point_count(task.kernel.store_space()), all = point_count(space);
    if (is_wide(kept) || is_wide(method_of(task) == Method::ordered ? all : all / kept))
      return true;
    for (const Access* access : task.kernel.accesses()) {
      const auto [lowest, highest] = reach(space, *access);
      if (is_wide(-lowest) || is_wide(highest)) return true;
    }
    if (task.kernel.head && std::ranges::any_of(task.kernel.head->bounds, is_wide, &Bound::limit))
      return true;
  }
  return false;
}

bool has_panels(const Bundle& bundle) {
  return std::ranges::count(bundle.tasks, Method::contraction, method_of) > 0;
}

void write_guard(Writer& writer, int verdict) {
  writer.line("if (*{}) return;  // An index was out of range.",
              writer.add_parameter({verdict, VerdictCell::has_failed * size_of(Type::u64)}));
}

Needs write_bundle(Writer& writer, const Bundle& bundle, std::vector<Buffer>& buffers) {
  if (bundle.held) return write_held_region(writer, bundle);
  if (bundle.region) {
    return write_region(writer, bundle, buffers,
                        has_panels(bundle) ? shared_limit - largest_panels : local_limit);
  }
  writer.line("const Share share = grid_share();");
  return write_task(writer, bundle.tasks[0]);
}

/// From the opening parenthesis to the end of the declarations.
std::string opening_of(const Writer& writer) {
  std::vector<std::string> parameters;
  std::string from_table;
  for (const Argument& argument : writer.arguments) {
    const std::string type = writer.parameter_type(argument);
    from_table += fmt::format("  {0} p{1} = ({0})table[{1}];\n", type, parameters.size());
    parameters.push_back(fmt::format("{} p{}", type, parameters.size()));
  }
  if (parameters.size() > most_arguments) return "(const u64* __restrict__ table) {\n" + from_table;
  return fmt::format("({}) {{\n", fmt::join(parameters, ", "));
}

std::string shared_array(std::string_view name, std::int64_t bytes) {
  return fmt::format("  __shared__ __attribute__((aligned(16))) u8 {}[{}];\n", name, bytes);
}

Launch launch_of(const std::shared_ptr<BlasCall>& call, const std::vector<Buffer>& buffers) {
  const BlasProduct& product = call->product;
  Launch launch{no_function, 0, {}, call->describe(), call};
  const auto add = [&](const Access& start, bool is_written) {
    launch.arguments.push_back(
        {start.buffer, start.offset * size_of(buffers[start.buffer].type), false, is_written});
  };
  add(product.d.start, true);
  add(product.a.start, false);
  add(product.b.start, false);
  if (product.bias) add(*product.bias, false);
  return launch;
}

/// It only says which buffers the call uses.
Launch launch_of(const Kernel& call) {
  Launch launch{no_function, 0, {}, {}};
  for (const SpaceAxis& axis : call.space) {
    if (axis.length != no_buffer) launch.arguments.push_back({axis.length});
  }
  for (const Access* access : call_accesses(*call.head))
    launch.arguments.push_back(
        {access->buffer, 0, false, call.write_to(access->buffer) != nullptr});
  return launch;
}

}  // namespace

Needs write_task(Writer& writer, const Task& task) {
  writer.task = &task;
  switch (method_of(task)) {
    case Method::pointwise: return write_pointwise(writer);
    case Method::reduction: return write_reduction(writer);
    case Method::contraction: return write_contraction(writer);
    case Method::ordered: break;
  }
  return task.sort_step ? write_sort_step(writer) : write_ordered(writer);
}

std::string function_name(int function) { return fmt::format("kernel{}", function); }

Module emit_module(const Schedule& schedule, std::vector<Buffer>& buffers) {
  Module module;
  OpFunctions ops;
  std::unordered_map<std::string, int> known;
  std::vector<int> group_sizes(buffers.size());
  for (const Buffer& buffer : buffers) ++group_sizes[buffer.group];
  for (const Bundle& bundle : schedule.bundles) {
    if (bundle.is_call()) {
      module.launches.push_back(launch_of(bundle.tasks[0].kernel));
      continue;
    }
    if (bundle.tasks[0].call != nullptr) {
      module.launches.push_back(launch_of(bundle.tasks[0].call, buffers));
      continue;
    }
    Writer writer(buffers, group_sizes, ops);
    write_guard(writer, schedule.verdict);
    const Needs needs = write_bundle(writer, bundle, buffers);

    std::string text = opening_of(writer);
    text +=
        fmt::format("  using I = i{0};\n  using U = u{0};\n", needs_wide_indices(bundle) ? 64 : 32);
    text += needs.shared_bytes > 0 ? shared_array("shared", needs.shared_bytes)
                                   : "  u8* const shared = nullptr;\n";
    if (needs.local_bytes > 0) text += shared_array("locals", needs.local_bytes);
    text += writer.text + "}\n";
    const auto [entry, is_new] = known.try_emplace(text, static_cast<int>(known.size()));
    if (is_new) {
      module.functions.push_back(fmt::format(
          "// {}\nextern \"C\" __global__ __launch_bounds__({}{}) void {}{}", needs.method,
          block_threads, needs.blocks_at_once > 0 ? fmt::format(", {}", needs.blocks_at_once) : "",
          function_name(entry->second), text));
    }
    module.launches.push_back({entry->second,
                               static_cast<unsigned>(std::min(needs.tiles, most_blocks)),
                               std::move(writer.arguments), needs.method});
  }
  module.source =
      fmt::format("{}namespace weft_kernels {{\n\n{}\n{}\n}}  // namespace weft_kernels\n", prelude,
                  ops.text, fmt::join(module.functions, "\n"));
  return module;
}

}  // namespace weft::detail::hip
