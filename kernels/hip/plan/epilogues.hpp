// Cuts a product's epilogue in two: what a BLAS offers, and the rest.
#pragma once
#include "kernels/hip/plan/blas.hpp"

#include <functional>
#include <optional>
#include <vector>

namespace weft::detail::hip {

/// What follows a product's sums, as a formula in which those are one load.
struct Epilogue {
  Formula formula;
  std::vector<Store> stores;
  int sums = no_step;
};
/// The load is of `sums`. Whatever the head did to its own target is among the stores.
Epilogue epilogue_of(const Task& task, const Access& sums);

/// A step of an epilogue that the library might compute, and store as this type.
struct Ending {
  int step;
  Type type;
  std::optional<Access> bias;
  Activation activation;
};
/// The longest come first, and the last is the sums themselves.
std::vector<Ending> endings_of(Epilogue& epilogue, const Task& task, Type operands,
                               const std::function<bool(const Access&)>& is_bias);

/// The epilogue, if all that it needs of the sums is the ending's value, which it loads from
/// `result`.
std::optional<Epilogue> rest_of(Epilogue epilogue, const Ending& ending, const Access& result,
                                const std::vector<Buffer>& buffers);

}  // namespace weft::detail::hip
