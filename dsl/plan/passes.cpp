// Runs the passes that suit a machine. WEFT_DUMP=passes prints what each one leaves, and
// WEFT_VERIFY=1 verifies it.
#include "dsl/plan/passes.hpp"
#include "dsl/core/fail.hpp"
#include "dsl/ir/verifier.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace weft::detail {
namespace {

/// Whether the variable has the one value that it can have.
bool is_switched_on(const char* variable, std::string_view on) {
  const char* const value = std::getenv(variable);
  if (value == nullptr || *value == '\0') return false;
  if (value != on) fail("{} is \"{:.80}\": write {}, or unset it", variable, value, on);
  return true;
}

std::string text_of(const Program& program) {
  return statements_text(program, names_by_number(program.buffers));
}

std::string text_of(const Plan& plan) { return kernels_text(plan, names_by_number(plan.buffers)); }

template <class Form>
void inspect_after(std::string_view pass, const Form& form) {
  static const bool verifies = is_switched_on("WEFT_VERIFY", "1"),
                    dumps = is_switched_on("WEFT_DUMP", "passes");
  try {
    if (verifies) verify(form);
  } catch (const Error& error) {
    fail("a fault in Weft: after {}, {}", pass, error.what());
  }
  if (dumps) fmt::print(stderr, "== after {}\n{}", pass, text_of(form));
}

template <class Form, class... Given>
void run_pass(std::string_view name, void (*pass)(Form&, const Given&...), Form& form,
              const Given&... given) {
  pass(form, given...);
  inspect_after(name, form);
}

}  // namespace

Plan make_plan(Program program, const Machine& machine) {
  inspect_after("lowering", program);
  run_pass("removing dead statements", remove_dead_statements, program);
  const auto has_groups = [](const Buffer& buffer) { return buffer.grouping.type != Type::none; };
  if (std::ranges::any_of(program.buffers, has_groups))
    run_pass("loading from groups", load_from_groups, program);
  if (std::ranges::any_of(program.statements, &Write::is<kind::Begin>))
    run_pass("outlining loops", outline_loops, program, machine);
  if (!machine.fuses) return one_kernel_each(std::move(program));

  run_pass("merging repeats", merge_repeats, program);
  run_pass("laying out scores", lay_out_scores, program);
  run_pass("recomputing", recompute_for_gradients, program, machine);
  run_pass("dividing after products", divide_after_products, program);
  run_pass("padding large windows", pad_large_windows, program, machine);
  const auto is_narrow = [](const Buffer& buffer) {
    return compute_type(buffer.type) != buffer.type;
  };
  const bool has_narrow = std::ranges::any_of(program.buffers, is_narrow);
  if (has_narrow && program.has_fast_precision)
    run_pass("rounding factors", round_factors, program, machine);
  if (has_narrow) run_pass("loading widened arguments", load_widened_arguments, program);
  if (has_narrow && !machine.widens_operands) {
    run_pass("laying out words", lay_out_words, program, machine);
    run_pass("widening operands", widen_operands, program, machine);
  }
  if (!machine.scans) run_pass("unrolling scans", unroll_scans, program);
  run_pass("normalising", normalise_statements, program);
  run_pass("inlining", inline_producers, program);
  if (has_narrow && machine.widens_operands)
    run_pass("storing as rounded", store_as_rounded, program);
  run_pass("broadcasting repeated folds", broadcast_repeated_folds, program);
  run_pass("building in place", build_in_place, program);
  if (machine.caches) run_pass("joining short rows", join_short_rows, program);
  run_pass("pairing reductions", pair_reductions, program, machine);
  run_pass("hoisting scalar tables", hoist_scalar_tables, program);

  const bool has_fast_precision = program.has_fast_precision;
  Plan plan = merge_into_kernels(std::move(program));
  plan.has_fast_precision = has_fast_precision;
  inspect_after("merging", plan);
  run_pass("removing dead stores", remove_dead_stores, plan);
  if (machine.blocking && machine.blocking->registers)
    run_pass("delaying sums of columns", delay_column_sums, plan);
  if (machine.blocking) run_pass("forming regions", form_regions, plan, *machine.blocking);
  if (!machine.caches) return plan;

  run_pass("tabulating indices", tabulate_indices, plan);
  run_pass("overwriting dead values", overwrite_dead_values, plan, *machine.caches);
  run_pass("marking streamed buffers", mark_streamed_buffers, plan, *machine.caches);
  return plan;
}

}  // namespace weft::detail
