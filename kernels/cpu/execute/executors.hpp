// The ways that the CPU runs a kernel, and what they share.
#pragma once
#include "dsl/run/host_executable.hpp"
#include "kernels/cpu/execute/tile_grid.hpp"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace weft::detail::cpu {

/// Chooses among those below.
std::unique_ptr<Executor> make_executor(const Plan& plan, const Kernel& kernel, int threads);
std::unique_ptr<Executor> make_region(const Plan& plan, const Region& region, int threads);
std::unique_ptr<Executor> make_check(const Plan& plan, const Statement& check, int threads);

std::unique_ptr<Executor> make_pointwise(const Plan& plan, Kernel kernel, int threads);
/// For the one kernel of an unrolled plan.
std::unique_ptr<Executor> make_scalars(const Kernel& kernel);
/// For a call of a function, and not of a loop.
std::unique_ptr<Executor> make_library_call(const Plan& plan, const Kernel& kernel, int threads);
/// Null unless it only moves whole bytes.
std::unique_ptr<Executor> make_copy(const Plan& plan, const Kernel& kernel, int threads);
std::unique_ptr<Executor> make_scan(const Plan& plan, Kernel kernel, int threads);
/// For these two, the head has no bounds and doesn't collide.
std::unique_ptr<Executor> make_reduction(const Plan& plan, Kernel kernel, int threads);
/// Null where a reduction would be faster.
std::unique_ptr<Executor> make_contraction(const Plan& plan, Kernel kernel, int threads);
bool multiplies_words(Type a, Type b);
/// For any head that doesn't clear, without its epilogue.
std::unique_ptr<Executor> make_scatter(const Plan& plan, Kernel kernel);

/// A pointwise kernel that does the same as one of those reductions, if that would be faster.
std::optional<Kernel> unroll_reduction(const Kernel& kernel);
/// Gives a pointwise kernel's steps the narrow type that it stores, if that changes no result. Only
/// tile code takes such a formula.
void keep_narrow(const Plan& plan, Kernel& kernel);
/// Whether a pointwise kernel only takes elements, of whole bytes, to other places.
bool only_moves(const Plan& plan, const Kernel& kernel);
/// The kernel that clears a head's target. It keeps the epilogue.
Kernel emptied(Kernel kernel);

/// Cuts a kernel into parts whose heads have no bounds and don't collide, unless they are too many.
std::optional<std::vector<Kernel>> split_into_boxes(const Kernel& kernel);

}  // namespace weft::detail::cpu
