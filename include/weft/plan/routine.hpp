// Routine: code that has been planned, fused and allocated, to be called again and again.
#pragma once
#include <weft/array/array.hpp>
#include <weft/graph/code.hpp>

#include <cstdint>
#include <source_location>
#include <string>
#include <string_view>

namespace weft {

class Device {
 public:
  enum class Kind : std::uint8_t { cpu, reference };

  /// Fused SIMD kernels. With 0 threads, it takes as many as OpenMP offers.
  static constexpr Device cpu(int threads = 0) { return {Kind::cpu, threads}; }
  /// Plain loops, one op at a time: slow, and plainly right.
  static constexpr Device reference() { return {Kind::reference, 1}; }

  constexpr Kind kind() const { return kind_; }
  constexpr int threads() const { return threads_; }

 private:
  constexpr Device(Kind kind, int threads) : kind_(kind), threads_(threads) {}
  Kind kind_;
  int threads_;
};

/// While it lives, this thread's arrays, and routines that name no device, use this one.
class DeviceScope {
 public:
  explicit DeviceScope(Device device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  Device outer_;
};

Device default_device();

/// The instruction set of the CPU kernels: "avx512", "avx2" or "baseline".
std::string_view cpu_instruction_set();

namespace detail {
class CompiledCode;
}

/// A copy shares the plans and their memory, so one thread calls it at a time.
class Routine {
 public:
  /// Holds nothing until it is assigned.
  Routine() = default;

  /// Allocates only on the first call with each set of input extents.
  void operator()() const;
  /// The passes over memory in one call.
  int kernel_count() const;
  /// Sets the length of the axes written `name<=capacity`, from 1 to the capacity.
  void set_length(std::string_view name, std::int64_t length) const;

 private:
  friend Routine compile(const Code& code, Device device);
  friend std::string explain(const Routine& routine);
  detail::Ref<detail::CompiledCode> compiled_;
};

Routine compile(const Code& code, Device device = default_device());

/// Compiles and runs once.
void run(const Code& code, Device device = default_device());

/// Lists each kernel: what was fused into it, its loops, and its arithmetic and traffic.
std::string explain(const Routine& routine);

/// Computes an array, a tensor or an expression of either.
template <Shaped X>
Array<typename X::value_type> eval(const X& x,
                                   std::source_location where = std::source_location::current()) {
  detail::BoundAs<X> bound(x, where);
  if constexpr (TensorLike<X>) {
    run(forward(bound, where));
    return bound.value(where);
  } else {
    return bound;
  }
}

}  // namespace weft
