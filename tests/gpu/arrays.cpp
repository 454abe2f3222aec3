// Arrays on a GPU, and what the host sees of them.
#include <weft/view/profile.hpp>
#include <weft/view/trace.hpp>

#include <fmt/format.h>

#include <sstream>
#include <thread>

#include "batch.hpp"

namespace on_gpu {

TEST_SUITE("device") {
  TEST_CASE(
      "statements run where their arrays were put, and the host reads and writes them as ever") {
    const Array<float> host = reshape(arange(6), {2, 3}), there = to_device(host, tested_device());
    Array<float> doubled = there * 2 + host;
    CHECK(device_of(host) == Device::cpu());
    CHECK(device_of(doubled) == tested_device());
    CHECK(doubled(1, 2) == 15);
    doubled.set_at({0, 0}, 7);
    doubled = doubled * 5 + host;
    CHECK(select(doubled, 1, 0).shape() == Shape{2});
    CHECK(Array<float>(select(doubled, 1, 0)).to_vector() == Floats{35, 48});
    CHECK(fmt::format("{}", doubled) == fmt::format("{}", array_of({{35, 16, 32}, {48, 64, 80}})));
    CHECK(device_of(to_device(doubled, Device::cpu())) == Device::cpu());
  }

  TEST_CASE("a pointer to an array's data stays good, both ways") {
    const Array<float> counts = zeros({4});
    float* const data = counts.data();
    const Routine add_one = compile(assign<"=+">(constant(counts), 1), tested_device());
    for (int call = 1; call <= 3; ++call) {
      data[1] += 10;
      add_one();
      CHECK(Floats(data, data + 2) == Floats{1.F * call, 11.F * call});
    }
  }

  TEST_CASE("views of the user's memory that overlap see each other's writes") {
    Floats memory(9, 1);
    const Tensor<float> low = constant(view_of(memory.data(), {8})),
                        high = constant(view_of(memory.data() + 1, {8}));
    run({assign<"=+">(high, low), assign<"=*">(low, high)}, tested_device());
    CHECK(memory == Floats{2, 4, 4, 4, 4, 4, 4, 4, 2});
  }

  TEST_CASE("routines on the CPU and on a GPU, and on two threads, share their tensors") {
    const Tensor<float> x = state("x", arange(5));
    const Routine square = compile(assign<"=*">(x, x), tested_device()),
                  add_one = compile(assign<"=+">(x, 1), Device::cpu());
    square();
    add_one();
    std::thread(square).join();
    CHECK(x.value().to_vector() == Floats{1, 4, 25, 100, 289});
  }

  TEST_CASE("the tracer, the profiler and explain see what a GPU runs") {
    const Tensor<float> x = constant(arange(1, 9)),
                        y = sum(take(x * 3, 0, array_of<int>({2, 4}))) - 1;
    const Routine routine = compile(forward(y), tested_device());
    const auto trace_of = [](const std::function<void()>& work) {
      std::ostringstream lines;
      const Trace trace(lines);
      work();
      return lines.str();
    };
    const std::string traced = trace_of(routine);
    CHECK(y.value().item() == 23);
    CHECK(traced.c_str() == doctest::Contains("24"));
    CHECK(traced == trace_of(compile(forward(y), Device::cpu())));
    CHECK(trace_of([] { to_device(ones({2}), tested_device()); }).c_str() ==
          doctest::Contains("to_gpu"));
    CHECK(std::ssize(profile(routine, 2).kernels) == routine.kernel_count());
    CHECK(explain(routine).c_str() == doctest::Contains("__global__"));
  }
}

}  // namespace on_gpu
