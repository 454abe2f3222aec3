// Drivers, compilers, memory and disks that fail, or aren't there.
#include "kernels/hip/runtime/compiler.hpp"
#include "kernels/hip/runtime/gpu.hpp"

#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "driver.hpp"

namespace on_gpu {
namespace {

namespace hip = detail::hip;

struct Unfinished : Row<1> {
  static constexpr std::string_view name = "unfinished", hip = "no_such_function(a)";
  static constexpr auto scalar = [](auto a) { return a; };
};

struct HostOnly : Row<1> {
  static constexpr std::string_view name = "host_only", hip = " ";
  static constexpr auto scalar = [](auto a) { return a; };
};

/// To a writer, a limit on the size of files is a full disk.
void with_files_below(std::uintmax_t size, const std::function<void()>& work) {
  rlimit outer{};
  getrlimit(RLIMIT_FSIZE, &outer);
  const rlimit inner{size - 1, outer.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &inner);
  work();
  setrlimit(RLIMIT_FSIZE, &outer);
  std::signal(SIGXFSZ, handler);
}

}  // namespace

TEST_SUITE("driver") {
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
    break_next("hipStreamSynchronize", 999);
    CHECK_ERROR("StreamSynchronize failed", counter.total.value().item());
    CHECK(counter.total.value().item() == 20);
  }

  TEST_CASE("an error that CUDA never gets over says that the process can't go on") {
    const auto message_of = [](int status) {
      break_next("hipStreamSynchronize", status);
      return error_of([] { synchronise(Device::gpu(2)); });
    };
    for (const int status : {700, 702, 719})
      CHECK(message_of(status).c_str() == doctest::Contains("this process can't go on"));
    CHECK(message_of(701).ends_with("(701)"));
  }

  TEST_CASE("a kernel that finds no memory to load or to start empties the pool, and tries again") {
    for (const char* function : {"hipModuleGetFunction", "hipModuleLaunchKernel"}) {
      to_device(ones({77}), tested_device());
      break_next(function, hip::calls::out_of_memory);
      const auto count_once = [] {
        const Counter counter;
        counter.step();
        CHECK(counter.total.value().item() == 10);
      };
      CHECK(calls_in("hipFree", count_once) > 0);
      CHECK(driver().failing.empty());
    }
  }

  TEST_CASE("a launch that finds no memory while it is recorded doesn't wait for the stream") {
    const Counter counter;
    counter.step();
    break_next("hipModuleLaunchKernel", hip::calls::out_of_memory);
    CHECK_ERROR("LaunchKernel failed", counter.step());
    counter.step();
    CHECK(counter.total.value().item() == 20);
  }

  TEST_CASE("a graph that finds no memory is made again, once the pool is empty") {
    const Counter counter;
    counter.step();
    to_device(ones({77}), tested_device());
    break_next("hipGraphInstantiateWithFlags", hip::calls::out_of_memory);
    CHECK(calls_in("hipFree", counter.step) > 0);
    CHECK(counter.total.value().item() == 20);
  }

  TEST_CASE("after a call that stops halfway, the host and the GPU have the same values") {
    const Counter counter;
    break_next("hipModuleLaunchKernel", 701, 1);
    CHECK_ERROR("LaunchKernel failed", counter.step());
    const float before = counter.counts.value()(0);
    counter.step();
    CHECK(counter.counts.value()(0) == before + 1);
  }

  TEST_CASE("whichever of the host's allocations fails, the GPU stays usable") {
    const Counter warm;
    for (int call = 0; call < 2; ++call) warm.step();
    std::int64_t allowed = 0;
    const auto stride = 1 + static_cast<std::int64_t>(20 / effort());
    while (runs_out_of_memory(allowed, [&] { compile(warm.code, tested_device()); }))
      allowed += stride;
    CHECK(allowed > 100);
    CHECK(warm.total.value().item() == 20);

    // The first call copies, and the second records a graph.
    allowed = 0;
    for (bool failed = true; failed;) {
      const Counter counter;
      failed = runs_out_of_memory(allowed++, [&] {
        counter.step();
        counter.step();
      });
      const float before = counter.counts.value()(0);
      counter.step();
      CHECK(counter.total.value().item() == 10 * (before + 1));
    }
  }

  TEST_CASE("a table of arguments that couldn't be sent is sent by the next call") {
    Tensor<float> total = constant(ones({1}));
    for (int i = 1; i < 260; ++i) total = total + constant(ones({1}));
    const Routine routine = compile(forward(total), tested_device());
    REQUIRE(explain(routine).c_str() == doctest::Contains("table[261]"));
    // The table goes after the terms.
    break_next("hipMemcpyHtoDAsync", 1, 260);
    CHECK_ERROR("HtoDAsync", routine());
    routine();
    CHECK(total.value().item() == 260);
  }

  TEST_CASE("an op with no text for a GPU is refused") {
    CHECK_ERROR("the op host_only can't run on a GPU: its hip text is empty",
                compile(forward(pointwise<HostOnly>(given({3}))), tested_device()));
  }

  TEST_CASE("a failed compile gives the compiler's words") {
    CHECK_ERROR("no_such_function",
                compile(forward(pointwise<Unfinished>(given({3}))), tested_device()));
    break_next("hiprtcCompileProgram", 6);
    CHECK_ERROR("otherwise try a newer",
                compile_for(hip::Gpu::at(tested_device().index()).hardware().target, ""));
  }

  TEST_CASE("the cache on disk is used, and damage or a full disk costs only a compile") {
    const std::string outer = std::getenv("WEFT_CACHE_DIR");
    const std::filesystem::path folder = outer + "/own/" + std::to_string(tested_device().index());
    setenv("WEFT_CACHE_DIR", folder.c_str(), 1);
    const hip::Target target = hip::Gpu::at(tested_device().index()).hardware().target;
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
    std::filesystem::resize_file(file, std::filesystem::file_size(file) - 1000);
    // The compiler's own files are smaller, since they don't hold the source too.
    with_files_below(std::filesystem::file_size(file), [&] { CHECK(compiles() == 1); });
    CHECK(image.size() == first.size());
    CHECK(std::distance(std::filesystem::directory_iterator(folder), {}) == 1);
    CHECK(compiles() == 1);
    CHECK(compiles() == 0);

    // Sparse, and so of no real size.
    int days = 0;
    for (const char* name : {"recent.kernels", "old.kernels", "other.txt"}) {
      std::ofstream(folder / name).put('x');
      std::filesystem::resize_file(folder / name, 600'000'000);
      std::filesystem::last_write_time(
          folder / name, std::filesystem::last_write_time(file) - std::chrono::days(++days));
    }
    std::filesystem::remove(file);
    CHECK(compiles() == 1);
    CHECK(!std::filesystem::exists(folder / "old.kernels"));
    CHECK(std::distance(std::filesystem::directory_iterator(folder), {}) == 3);
    setenv("WEFT_CACHE_DIR", (file / "not a folder").c_str(), 1);
    CHECK(compiles() == 1);
    setenv("WEFT_CACHE_DIR", outer.c_str(), 1);
  }
}

// Each of these needs a process of its own, since drivers are asked only once.
TEST_SUITE("scenarios") {
  TEST_CASE("no_pinned_memory: the next copy asks for it again") {
    break_next("hipHostMalloc", hip::calls::out_of_memory);
    CHECK_ERROR("hipHostMalloc failed: the host can't pin", to_device(arange(3), Device::gpu()));
    CHECK(to_device(arange(3), Device::gpu()).to_vector() == Floats{0, 1, 2});
    CHECK(driver().uploaded == 3 * sizeof(float));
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
    CHECK_ERROR("Install the driver of this machine's GPU, or use the device cpu", Counter());
    const Tensor<float> x = input("x", "n|4"), y = tanh(param("w", {.out = {3}}) * x);
    CHECK_ERROR("input x has no value", hip_source(forward(y)));
    x.set(ones("5|4"));
    CHECK(hip_source(forward(y)).c_str() == doctest::Contains("__global__"));
  }

  TEST_CASE("no_compiler: the error names the file") {
    CHECK_ERROR("no hipRTC: /missing/library.so", Counter());
    CHECK_ERROR("install it, or name its file in WEFT_HIPRTC_LIBRARY", Counter());
  }

  TEST_CASE("stub_library: the list of devices says how to get the real one") {
    CHECK(describe_devices().c_str() ==
          doctest::Contains("take its folder out of LD_LIBRARY_PATH"));
  }

  TEST_CASE("driver_mismatch: the list of devices says to restart, and has the other vendor's") {
    CHECK(describe_devices().c_str() == doctest::Contains("restart the machine"));
    CHECK(devices().size() == 3);
  }

  TEST_CASE("many_modules: those that no routine holds are unloaded, and a refused one says why") {
    const Counter counter;
    setenv("WEFT_CACHE_DIR", "", 1);
    hip::Gpu& gpu = hip::Gpu::at(tested_device().index());
    gpu.load("");
    driver().repeats_image = true;
    for (int number = 0; number < 520; ++number) gpu.load(std::to_string(number));
    CHECK(driver().calls["hipModuleLoadData"] - driver().calls["hipModuleUnload"] <= 512);
    CHECK(calls_in("hipModuleLoadData", [&] { compile(counter.code, tested_device()); }) == 0);
    break_next("hipModuleLoadData", hip::calls::no_binary_for_gpu);
    CHECK_ERROR("install both from one release", gpu.load("refused"));
    counter.step();
    CHECK(counter.total.value().item() == 10);
  }
}

}  // namespace on_gpu
