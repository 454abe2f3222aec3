// Arrays on a GPU, and what the host sees of them.
#include <weft/internal/lower/lowering.hpp>
#include <weft/internal/plan/executable.hpp>

#include <fmt/format.h>

#include <thread>

#include "batch.hpp"

namespace on_gpu {

TEST_SUITE("device") {
TEST_CASE("statements run where their arrays were put, and the host reads and writes them as ever") {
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
  const Tensor<float> low = constant(view_of(memory.data(), {8})), high = constant(view_of(memory.data() + 1, {8}));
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

TEST_CASE("an observer sees each statement of an unfused plan") {
  using namespace detail;
  struct Watcher : SweepObserver {
    void starting(const Executable& /*executable*/, std::size_t /*sweep*/) override {}
    void finished(const Executable& executable, std::size_t sweep) override {
      const Access& target = executable.plan().kernels[sweep].head->target;
      firsts.push_back(read_cell(Type::f32, executable.host_memory(target.buffer), 0).as<float>());
    }
    Floats firsts;
  };
  const Tensor<float> y = sum(take(constant(arange(1, 9)) * 3, 0, array_of<int>({2, 4}))) - 1;
  const Code code = forward(y);
  run(code);
  Lowering lowering;
  lowering.lower_code(steps_of(code));
  Watcher watcher;
  Executable(make_plan(lowering.program, false), tested_device(), make_ref<Storage>(Type::u8, 0)).run(&watcher);
  CHECK(watcher.firsts == Floats{3, 9, 24, 23});
}
}

}  // namespace on_gpu
