// Watches and breaks the stand-in driver.
#pragma once
#include <dlfcn.h>

#include <cstdlib>
#include <functional>

#include "batch.hpp"
#include "emulation/stand_in.hpp"

namespace on_gpu {

using Texts = std::vector<std::string>;

template <class Function>
Function* stand_in_function(const char* name) {
  const char* file = std::getenv("WEFT_HIP_LIBRARY");
  void* found = file == nullptr ? nullptr : dlsym(dlopen(file, RTLD_NOW), name);
  REQUIRE_MESSAGE(found != nullptr, "these tests need the stand-in; tests/gpu/run.sh runs them");
  return reinterpret_cast<Function*>(found);
}

inline emulation::Controls& driver() {
  return *stand_in_function<decltype(stand_in_controls)>("stand_in_controls")();
}

inline int calls_in(const char* function, const std::function<void()>& work) {
  const int before = driver().calls[function];
  work();
  return driver().calls[function] - before;
}

inline void break_next(const char* function, int status, int spared = 0) {
  driver().failing = function;
  driver().failure = status;
  driver().spared = spared;
}

/// Two kernels. Many tests use the same ones, and so compile them once.
struct Counter {
  Tensor<float> counts = state("counts", zeros({100'000}));
  Tensor<float> total = sum(slice(counts, 0, {0, 10}));
  Code code{assign<"=+">(counts, 1), forward(total)};
  Routine step = compile(code, tested_device());
};

}  // namespace on_gpu
