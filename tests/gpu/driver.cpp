// The runtime's allocations and order of work, as the stand-in driver sees them.
#include "driver.hpp"

#include "kernels/hip/runtime/library.hpp"

#include <fmt/format.h>

#include <array>
#include <cstring>
#include <future>
#include <optional>

namespace on_gpu {
namespace {

/// A global is destroyed after the driver is, since that was loaded later.
std::optional<Counter> global_counter;

}  // namespace

TEST_SUITE("driver") {
  TEST_CASE("devices are listed and named") {
    CHECK(devices() == std::vector{Device::cpu(), Device::gpu(0), Device::gpu(1), Device::gpu(2)});
    CHECK(describe_devices().c_str() ==
          doctest::Contains("gpu:2  Emulated GPU, sm_90, waves of 32, 8.0 GiB\n"));
    for (const Device device :
         {Device::cpu(), Device::cpu(3), Device::reference(), Device::gpu(12)})
      CHECK(parse_device(to_string(device)) == device);
    CHECK(parse_device(" GPU\n") == Device::gpu(0));
    CHECK(parse_device("gpu1") == Device::gpu(1));
    for (const char* name : {"", "tpu", "gpu:", "gpu:-1", "gpu:1x", "cpu2", "gpu:99999999999"})
      CHECK_ERROR("isn't a device", parse_device(name));
    CHECK_ERROR("there is no gpu:3; the last is gpu:2", to_device(ones({1}), Device::gpu(3)));
    CHECK_ERROR("there is no gpu:-1", synchronise(Device::gpu(-1)));
  }

  TEST_CASE("a call doesn't wait, and from the second on it is one graph with no copies") {
    const Counter counter;
    CHECK(counter.step.kernel_count() == 2);
    const int kernels = driver().kernels_run;
    CHECK(calls_in("hipModuleLaunchKernel", counter.step) == 2);
    const std::size_t uploaded = driver().uploaded, downloaded = driver().downloaded;
    const auto three_calls = [&] {
      for (int i = 0; i < 3; ++i) counter.step();
    };
    CHECK(calls_in("hipGraphInstantiateWithFlags", three_calls) == 1);
    CHECK(calls_in("hipGraphLaunch", three_calls) == 3);
    CHECK(calls_in("hipMalloc", three_calls) == 0);
    CHECK(driver().kernels_run == kernels);
    CHECK(counter.total.value().item() == 100);
    CHECK(driver().kernels_run == kernels + 20);
    CHECK(driver().uploaded == uploaded);
    CHECK(driver().downloaded == downloaded + sizeof(float));
  }

  TEST_CASE("each waiting call sees the input that was set before it") {
    const Tensor<float> x = input("x", "n"), total = state("total", scalar(0.F));
    const Routine add = compile(assign<"=+">(total, sum(x) + mean(x)), tested_device());
    for (int value = 1; value <= 4; ++value) {
      x.set(full({2}, value));
      add();
    }
    // A longer input moves, so the graph for the shorter one must be made again.
    for (const int length : {1000, 2, 2}) {
      x.set(ones({length}));
      add();
    }
    CHECK(total.value().item() == 30 + 1001 + 3 + 3);
  }

  TEST_CASE("copies larger than the pinned memory arrive whole, and go between GPUs") {
    const Array<int> values = repeated<int>({5'000'000}, {1, 2, 3, 4, 5, 6, 7}),
                     there = to_device(values, tested_device());
    assign<"=+">(slice(there, 0, {0, 8}), 1);
    const Device other = Device::gpu((tested_device().index() + 1) % 3);
    const Array<int> moved = to_device(there, other);
    assign<"=-">(slice(moved, 0, {0, 8}), 1);
    const Ints got = moved.to_vector();
    CHECK(std::memcmp(got.data(), values.data(), got.size() * sizeof(int)) == 0);
    CHECK_ERROR("move one with to_device", Array<int>(there + moved));
  }

  TEST_CASE("printing fetches only what it shows, and a result is never uploaded") {
    const Array<float> there = to_device(ones({100'000}), tested_device());
    const std::size_t uploaded = driver().uploaded, downloaded = driver().downloaded;
    const Array<float> twice = there + there;
    CHECK(fmt::format("{}", twice) == fmt::format("{}", full({100'000}, 2)));
    CHECK(driver().uploaded == uploaded);
    CHECK(driver().downloaded - downloaded < 1000);
  }

  TEST_CASE("statements that differ in their numbers share a module, and reuse memory") {
    Array<float> x = to_device(ones({12}), tested_device());
    x = x * 1.5;
    const auto scale = [&] {
      for (const double factor : {2.0, 3.0, 0.25}) x = x * factor;
    };
    CHECK(calls_in("hipModuleLoadData", scale) == 0);
    CHECK(calls_in("hipMalloc", scale) == 0);
    CHECK(x(11) == 1.5 * 1.5 * 1.5);
  }

  TEST_CASE("the thread keeps the device that the user's own code chose") {
    namespace hip = detail::hip;
    const hip::Library& driver = hip::Library::driver(hip::Vendor::amd);
    driver(hip::calls::set_device, 1);
    {
      const Counter counter;
      counter.step();
      counter.step();
      CHECK(counter.total.value().item() == 20);
    }
    int device = 0;
    driver(hip::calls::current_device, &device);
    CHECK(device == 1);
  }

  TEST_CASE("threads build, record and replay routines of their own at once") {
    std::array<std::future<float>, 3> totals;
    for (std::future<float>& total : totals) {
      total = std::async(std::launch::async, [] {
        float sum = 0;
        for (int round = 0; round < 2; ++round) {
          const Counter counter;
          for (int call = 0; call < 3; ++call) counter.step();
          sum += counter.total.value().item();
        }
        return sum;
      });
    }
    for (std::future<float>& total : totals) CHECK(total.get() == 60);
  }

  TEST_CASE("a routine may be a global, and so outlive the driver") {
    const Counter& counter = global_counter.emplace();
    counter.step();
    counter.step();
    CHECK(counter.total.value().item() == 20);
  }
}

}  // namespace on_gpu
