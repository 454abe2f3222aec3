// The planner's passes, in the order that passes.cpp runs them. Each file opens with what it does.
#pragma once
#include "dsl/plan/plan.hpp"

namespace weft::detail {

// On statements.
void load_from_groups(Program& program);
void outline_loops(Program& program, const Machine& machine);
void merge_repeats(Program& program);
void lay_out_scores(Program& program);
void recompute_for_gradients(Program& program, const Machine& machine);
void divide_after_products(Program& program);
void pad_large_windows(Program& program, const Machine& machine);
void round_factors(Program& program, const Machine& machine);
void load_widened_arguments(Program& program);
void lay_out_words(Program& program, const Machine& machine);
void widen_operands(Program& program, const Machine& machine);
void unroll_scans(Program& program);
void normalise_statements(Program& program);
void inline_producers(Program& program);
void store_as_rounded(Program& program);
void broadcast_repeated_folds(Program& program);
void build_in_place(Program& program);
void join_short_rows(Program& program);
void pair_reductions(Program& program, const Machine& machine);
void hoist_scalar_tables(Program& program);

// From statements to kernels.
Plan merge_into_kernels(Program program);
Plan one_kernel_each(Program program);
/// If it has only a few elements in each value, and nothing that a formula can't say.
std::optional<Plan> as_one_formula(const Program& body);

// On kernels.
void remove_dead_stores(Plan& plan);
void delay_column_sums(Plan& plan);
void form_regions(Plan& plan, const Blocking& blocking);
void tabulate_indices(Plan& plan);
void overwrite_dead_values(Plan& plan, const Caches& caches);
void mark_streamed_buffers(Plan& plan, const Caches& caches);

}  // namespace weft::detail
