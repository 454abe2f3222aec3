// Machines with other GPUs, and other versions of the vendors' libraries. run.sh sets each one up
// for a process of its own, since drivers are asked only once.
#include "kernels/hip/runtime/compiler.hpp"
#include "kernels/hip/runtime/gpu.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "driver.hpp"

namespace on_gpu {
namespace {

int replays_in_three_steps() {
  const Counter counter;
  for (int i = 0; i < 3; ++i) counter.step();
  CHECK(counter.total.value().item() == 30);
  return driver().calls["hipGraphLaunch"];
}

const detail::hip::Hardware& hardware_of(int index) {
  return detail::hip::Gpu::at(index).hardware();
}

Texts listed_architectures() {
  Texts names;
  for (const auto& each : detail::hip::inventory().gpus) names.push_back(each.target.architecture);
  return names;
}

std::string nvrtc_for(const char* architecture, int cuda_version) {
  const detail::hip::Target target{detail::hip::Vendor::nvidia, architecture, 32, cuda_version};
  const detail::hip::Compiler& chosen = compiler_for(target);
  return fmt::format("{} {}", chosen.library.file().filename().string(), chosen.architecture);
}

}  // namespace

TEST_SUITE("scenarios") {
  TEST_CASE("hip_5: launches aren't captured") { CHECK(replays_in_three_steps() == 0); }
  TEST_CASE("rocm_7_2: launches aren't captured") { CHECK(replays_in_three_steps() == 0); }
  TEST_CASE("graphs_on: the switch outranks the version") { CHECK(replays_in_three_steps() == 2); }
  TEST_CASE("graphs_off: no GPU has them") {
    CHECK(replays_in_three_steps() == 0);
    CHECK_FALSE(hardware_of(2).has_graphs);
  }
  TEST_CASE("graphs_misspelt: the error says what to write") {
    CHECK_ERROR("WEFT_GPU_GRAPHS is \"off\": write 0 or 1", Counter());
  }

  TEST_CASE("rdna_4: only that GPU lacks graphs, and a hipRTC that doesn't know it isn't asked") {
    CHECK(hardware_of(0).has_graphs);
    CHECK_FALSE(hardware_of(1).has_graphs);
    CHECK_ERROR("doesn't know gfx1201: install a newer ROCm",
                compile(forward(sum(given({3}))), Device::gpu(1)));
  }

  TEST_CASE("ryzen: its GPU comes after the cards, though HIP doesn't call it integrated") {
    CHECK(listed_architectures() == Texts{"gfx1030", "sm_90", "gfx90c:xnack-"});
    CHECK(hardware_of(0).handle == 1);
    CHECK(to_device(arange(3), Device::gpu()).to_vector() == Floats{0, 1, 2});
  }

  TEST_CASE("integrated: a GPU that its driver calls so comes after the cards") {
    CHECK(listed_architectures() == Texts{"gfx1030", "sm_90", "gfx90a:sramecc+:xnack-"});
  }

  TEST_CASE("rocm_path: the runtime is found there, and hipRTC is of its folder and version") {
    const auto folder = std::filesystem::canonical(std::getenv("ROCM_PATH")) / "lib";
    CHECK(detail::hip::Library::driver(detail::hip::Vendor::amd).file() ==
          folder / "libamdhip64.so.6.3.1");
    CHECK(compiler_for(hardware_of(0).target).library.file() == folder / "libhiprtc.so.6");
  }

  TEST_CASE("new_nvidia: a GPU that NVRTC doesn't know runs PTX, fresh or from the cache") {
    const detail::hip::Target& target = hardware_of(2).target;
    CHECK(target.architecture == "sm_120");
    CHECK(compiler_for(target).architecture == "compute_90");
    const Tensor<float> total = sum(constant(arange(5)));
    compile(forward(total), Device::gpu(2))();
    CHECK(total.value().item() == 10);
    CHECK_FALSE(image_for(target, hip_source(forward(total))).empty());
    CHECK(driver().calls["hiprtcCompileProgram"] == 1);
    CHECK_ERROR("too new for the driver, of CUDA 12.2", nvrtc_for("sm_120", 12'020));
  }

  TEST_CASE("old_driver: the error gives both versions") {
    const auto add_up = [] { compile(forward(sum(given({3}))), Device::gpu(2)); };
    CHECK_ERROR("no NVRTC suits sm_90: 12.4 (", add_up());
    CHECK_ERROR("libstand_in.so) is too new for the driver, of CUDA 11.8", add_up());
  }

  TEST_CASE("three_nvrtcs: the newest that suits both the GPU and the driver is taken") {
    CHECK(nvrtc_for("sm_90", 13'000) == "libnvrtc.so.13 sm_90");
    CHECK(nvrtc_for("sm_61", 13'000) == "libnvrtc.so.12 sm_61");
    CHECK(nvrtc_for("sm_90", 12'020) == "libnvrtc.so.12 sm_90");
    CHECK(nvrtc_for("sm_86", 11'040) == "libnvrtc.so.11.2 sm_86");
    CHECK(nvrtc_for("sm_129", 13'000) == "libnvrtc.so.13 compute_121");
    CHECK_ERROR("libnvrtc.so.11.2) is too new for the GPU", nvrtc_for("sm_20", 13'000));
  }
}

}  // namespace on_gpu
