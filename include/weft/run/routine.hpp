// Routine: code that has been planned, fused and allocated, to be called again and again.
#pragma once
#include <weft/array/array.hpp>
#include <weft/graph/code.hpp>
#include <weft/run/device.hpp>

#include <cstdint>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>

namespace weft {

class Routine;
namespace detail {
class CompiledCode;
/// Throws if the routine holds nothing.
CompiledCode& compiled_of(const Routine& routine);
}  // namespace detail

enum class Precision : std::uint8_t {
  exact,
  /// A product may round a `float` operand, a gradient included, to suit the hardware: to the other
  /// operand's 16-bit type, or to TF32 on a GPU. Sums stay in `float`.
  fast
};

struct CompileOptions {
  Precision precision = Precision::exact;
  /// A routine has a plan for each set of input extents. Beyond this number it drops the least
  /// recently used. By default they hold at most 128 MB, but the last two always stay.
  std::optional<std::int64_t> max_plans{};
};

/// A copy shares the plans and their memory, so one thread calls it at a time.
class Routine {
 public:
  /// Holds nothing until it is assigned.
  Routine() = default;

  /// Allocates only on the first call with each set of input extents.
  void operator()() const;
  /// The passes over memory in one call; on a GPU, the launches.
  int kernel_count() const;
  /// Sets the length of the axes written `name<=capacity`, from 1 to the capacity. Until
  /// then, it is the extent that inputs were set to, or else the capacity.
  void set_length(std::string_view name, std::int64_t length) const;

 private:
  friend Routine compile(const Code& code, Device device, const CompileOptions& options,
                         std::source_location where);
  friend detail::CompiledCode& detail::compiled_of(const Routine& routine);
  detail::Ref<detail::CompiledCode> compiled_;
};

Routine compile(const Code& code, Device device = default_device(),
                const CompileOptions& options = {},
                std::source_location where = std::source_location::current());

/// Compiles and runs once.
void run(const Code& code, Device device = default_device());

/// Lists each kernel: what was fused into it, its loops, and its arithmetic and traffic.
std::string explain(const Routine& routine);

/// The kernels that a GPU would run, as one HIP source text. It needs no GPU.
std::string hip_source(const Code& code, Precision precision = Precision::exact);

/// Computes an array, a tensor or an expression of either.
template <Shaped X>
Array<typename X::value_type> eval(const X& x,
                                   std::source_location where = std::source_location::current()) {
  detail::BoundAs<X, typename X::value_type> bound(x, where);
  if constexpr (TensorLike<X>) {
    run(forward(bound, where));
    return bound.value(where);
  } else {
    return bound;
  }
}

}  // namespace weft
