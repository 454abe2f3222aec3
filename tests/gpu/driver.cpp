// The runtime's allocations, order of work and errors, as the stand-in driver sees them.
#include <weft/internal/gpu/compiler.hpp>
#include <weft/internal/gpu/gpu.hpp>

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "batch.hpp"
#include "emulation/stand_in.hpp"

namespace on_gpu {
namespace {

emulation::Controls& driver() {
  const char* file = std::getenv("WEFT_HIP_LIBRARY");
  void* found = file == nullptr ? nullptr : dlsym(dlopen(file, RTLD_NOW), "stand_in_controls");
  REQUIRE_MESSAGE(found != nullptr, "these tests need the stand-in; tests/gpu/run.sh runs them");
  return *reinterpret_cast<decltype(&stand_in_controls)>(found)();
}

int calls_in(const char* function, const std::function<void()>& work) {
  const int before = driver().calls[function];
  work();
  return driver().calls[function] - before;
}

void break_next(const char* function, int status) {
  driver().failing = function;
  driver().failure = status;
}

/// Two kernels. All the tests here use the same ones, and so compile them once.
struct Counter {
  Tensor<float> counts = state("counts", zeros({100'000}));
  Tensor<float> total = sum(slice(counts, 0, {0, 10}));
  Code code{assign<"=+">(counts, 1), forward(total)};
  Routine step = compile(code, tested_device());
};

struct Unfinished : Row<1> {
  static constexpr std::string_view name = "unfinished", hip = "no_such_function(a)";
  static constexpr auto scalar = [](auto a) { return a; };
};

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

  TEST_CASE("the pool is emptied before memory is said to be out") {
    const auto put = [](std::int64_t count) { return to_device(ones({count}), tested_device()); };
    const std::size_t capacity = driver().capacity;
    put(3'000'000);
    driver().capacity = driver().allocated;
    CHECK(calls_in("hipFree", [&] { put(2'999'999); }) > 0);
    driver().capacity = driver().allocated - 1;
    CHECK_ERROR("can't allocate 20000000 bytes", put(5'000'000));
    driver().capacity = capacity;
  }

  TEST_CASE("a call that fails is named, and the routine works afterwards") {
    const Counter counter;
    const bool is_amd = tested_device().index() < 2;
    break_next("hipMemcpyHtoDAsync", 1);
    CHECK_ERROR(is_amd ? "hipMemcpyHtoDAsync failed: hipErrorStandIn (1)"
                       : "cuMemcpyHtoDAsync_v2 failed: CUDA_ERROR_STAND_IN (1)",
                counter.step());
    break_next("hipModuleLaunchKernel", 701);
    CHECK_ERROR("LaunchKernel failed", counter.step());
    counter.step();
    for (const char* function :
         {"hipModuleLaunchKernel", "hipGraphInstantiateWithFlags", "hipGraphLaunch"}) {
      break_next(function, 999);
      CHECK_ERROR("(999)", counter.step());
    }
    counter.step();
    break_next("hipStreamSynchronize", 700);
    CHECK_ERROR("StreamSynchronize failed", counter.total.value().item());
    CHECK(counter.total.value().item() == 20);
  }

  TEST_CASE("a failed compile gives the compiler's words") {
    CHECK_ERROR("no_such_function",
                compile(forward(pointwise<Unfinished>(given({3}))), tested_device()));
  }

  TEST_CASE("the cache on disk is used, and a damaged file is replaced") {
    namespace gpu = detail::gpu;
    const std::string outer = std::getenv("WEFT_CACHE_DIR");
    const std::filesystem::path folder = outer + "/own/" + std::to_string(tested_device().index());
    setenv("WEFT_CACHE_DIR", folder.c_str(), 1);
    const gpu::Target target = gpu::Gpu::at(tested_device().index()).hardware().target;
    const std::string source = hip_source(Counter().code);
    std::string image;
    const auto compiles = [&] {
      return calls_in("hiprtcCompileProgram", [&] { image = image_for(target, source); });
    };
    CHECK(compiles() == 1);
    const std::string first = image;
    CHECK(compiles() == 0);
    CHECK(image == first);

    const std::filesystem::path file = std::filesystem::directory_iterator(folder)->path();
    std::filesystem::resize_file(file, std::filesystem::file_size(file) - 1);
    CHECK(compiles() == 1);
    CHECK(compiles() == 0);
    setenv("WEFT_CACHE_DIR", (file / "not a folder").c_str(), 1);
    CHECK(compiles() == 1);
    setenv("WEFT_CACHE_DIR", outer.c_str(), 1);
  }
}

// Each of these needs a process of its own, since drivers are asked only once.
TEST_SUITE("scenarios") {
  TEST_CASE("hip_5: launches aren't captured") {
    const Counter counter;
    for (int i = 0; i < 3; ++i) counter.step();
    CHECK(driver().calls["hipStreamBeginCapture"] == 0);
    CHECK(counter.total.value().item() == 30);
  }

  TEST_CASE("no_device: the error says so, and nothing runs on the CPU") {
    CHECK_ERROR(
        "there is no GPU: the HIP runtime finds no device; the NVIDIA driver finds no device",
        Counter());
    const DeviceScope scope(Device::gpu());
    CHECK_ERROR("there is no GPU", Array<float>(ones({2}) + 1));
  }

  TEST_CASE("no_driver: the error names the file, and the source needs none") {
    CHECK(devices() == std::vector{Device::cpu()});
    CHECK_ERROR("no HIP runtime: /missing/library.so", Counter());
    CHECK_ERROR("no NVIDIA driver: /missing/library.so", synchronise(Device::gpu()));
    const Tensor<float> x = input("x", "n|4"), y = tanh(param("w", {.out = {3}}) * x);
    CHECK_ERROR("input x has no value", hip_source(forward(y)));
    x.set(ones("5|4"));
    CHECK(hip_source(forward(y)).c_str() == doctest::Contains("__global__"));
  }

  TEST_CASE("no_compiler: the error names the file") {
    CHECK_ERROR("no hipRTC: /missing/library.so", Counter());
  }
}

}  // namespace on_gpu
