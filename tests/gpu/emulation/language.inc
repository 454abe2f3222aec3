// What HIP gives a kernel, for the host's compiler. It includes no library, so as to be quick.
#include "machine.hpp"

static emulation::Machine* machine;

#define __global__
#define __device__
#define __launch_bounds__(...)
#if defined(WEFT_METERED)
// Inlined, each access has a place in the code of its own.
#define __forceinline__ inline __attribute__((always_inline))
#define __shared__ static __attribute__((section("shared_memory")))
#define UNMETERED __attribute__((no_sanitize_address))
#include "metering.inc"
#else
#define __forceinline__ inline
#define __shared__ static
#define UNMETERED
inline void meter(const void*, unsigned, bool, const void*) {}
#endif
#define __syncthreads() machine->wait_for_block()
#define threadIdx machine->thread
#define blockIdx machine->block
#define gridDim machine->blocks

#define __builtin_assume(fact) ((fact) ? void() : __builtin_trap())
#define __popc __builtin_popcount
inline void atomicAdd(unsigned* word, unsigned count) { *word += count; }
inline void atomicAnd(unsigned* word, unsigned bits) { *word &= bits; }
inline void atomicOr(unsigned* word, unsigned bits) { *word |= bits; }

#define UNARY(name)                                                \
  static inline float name##f(float a) { return __builtin_##name##f(a); } \
  inline float name(float a) { return __builtin_##name##f(a); }    \
  extern "C" double name(double);
#define BINARY(name)                                                        \
  inline float name(float a, float b) { return __builtin_##name##f(a, b); } \
  extern "C" double name(double, double);
UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log1p) UNARY(sin) UNARY(cos)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(sqrt) UNARY(erf) UNARY(fabs) UNARY(floor) UNARY(rint)
UNARY(log10) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan) UNARY(ceil)
BINARY(pow) BINARY(fmod) BINARY(hypot) BINARY(atan2) BINARY(copysign)
UNMETERED inline float fma(float a, float b, float c) {
  ++machine->scalar_terms;
  return __builtin_fmaf(a, b, c);
}
inline float __expf(float a) { return exp2(a * 1.44269504f); }
extern "C" double fma(double, double, double);

template <int... Places>
struct Count {
  template <class... Parameters>
  static void call(void (*kernel)(Parameters...), const unsigned long long* arguments) {
    kernel((Parameters)arguments[Places]...);
  }
};

template <class... Parameters>
int enter(void (*kernel)(Parameters...), emulation::Machine* on,
          const unsigned long long* arguments) {
  machine = on;
  if (arguments != nullptr)
    Count<__integer_pack(int(sizeof...(Parameters)))...>::call(kernel, arguments);
  return sizeof...(Parameters);
}

#define ENTRY(kernel)                                                         \
  extern "C" __attribute__((visibility("default"))) int enter_##kernel(       \
      emulation::Machine* on, const unsigned long long* arguments) {          \
    return enter(weft_kernels::kernel, on, arguments);                        \
  }
