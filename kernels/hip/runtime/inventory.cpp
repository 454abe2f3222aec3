#include "kernels/hip/runtime/inventory.hpp"
#include "dsl/core/fail.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace weft::detail::hip {
namespace {

int attribute_of(const Library& driver, const Hardware& gpu, int which) {
  int value = 0;
  driver(calls::device_attribute, &value, which, gpu.handle);
  return value;
}

/// Older HIPs don't report these as integrated.
bool is_in_a_ryzen(std::string_view architecture) {
  constexpr std::array names{"gfx902",  "gfx909",  "gfx90c",  "gfx1033",
                             "gfx1035", "gfx1036", "gfx1103", "gfx115"};
  return std::ranges::any_of(names, [&](auto name) { return architecture.starts_with(name); });
}

bool hip_replays_rightly(int version, std::string_view architecture) {
  const int major = version / 10'000'000, minor = version / 100'000 % 100;
  // HIP 5.2 runs a module's kernel at once, even in a stream that is being captured.
  if (major < 6) return false;
  // Replays give corrupt results in some processes: github.com/ROCm/clr/issues/279.
  if (major == 7 && minor == 2) return false;
  // On RDNA 4, large graphs read stale arguments: github.com/ROCm/hip/issues/3887.
  return !architecture.starts_with("gfx120");
}

void describe_amd(const Library& hip, Hardware& gpu) {
  calls::HipProperties properties{};
  hip(calls::device_properties, &properties, gpu.handle);
  gpu.target = {Vendor::amd, properties.architecture, properties.wave};
  int version = 0;
  hip(calls::driver_version, &version);
  gpu.has_graphs = hip_replays_rightly(version, properties.architecture);
  gpu.is_integrated = is_in_a_ryzen(properties.architecture) ||
                      attribute_of(hip, gpu, calls::hip_integrated_attribute) != 0;
}

void describe_nvidia(const Library& cuda, Hardware& gpu) {
  const auto attribute = [&](int which) { return attribute_of(cuda, gpu, which); };
  gpu.target = {
      Vendor::nvidia,
      fmt::format("sm_{}{}", attribute(calls::major_attribute), attribute(calls::minor_attribute)),
      attribute(calls::wave_attribute)};
  cuda(calls::driver_version, &gpu.target.cuda_version);
  gpu.has_graphs = cuda.has(calls::instantiate);
  gpu.is_integrated = attribute(calls::cuda_integrated_attribute) != 0;
}

void add_gpus_of(Vendor vendor, std::vector<Hardware>& gpus) {
  const Library& driver = Library::driver(vendor);
  int count = 0;
  const int started = driver.attempt(calls::init, 0);
  // With no device, HIP's start may fail with any status, and only the count tells why.
  const int counted = driver.attempt(calls::count_devices, &count);
  if (started == calls::no_device || counted == calls::no_device || (counted == 0 && count == 0))
    fail("the {} finds no device", driver.title());
  driver.check(calls::init, started);
  driver.check(calls::count_devices, counted);
  for (int number = 0; number < count; ++number) {
    Hardware gpu{};
    char name[256] = {};
    driver(calls::get_device, &gpu.handle, number);
    driver(calls::device_name, name, sizeof name - 1, gpu.handle);
    driver(calls::device_memory, &gpu.memory, gpu.handle);
    gpu.name = name;
    (vendor == Vendor::amd ? describe_amd : describe_nvidia)(driver, gpu);
    gpu.has_graphs = switch_setting("WEFT_GPU_GRAPHS").value_or(gpu.has_graphs);
    gpus.push_back(std::move(gpu));
  }
}

}  // namespace

const Inventory& inventory() {
  // Never destroyed, since static arrays may outlive it.
  static const Inventory* const found = [] {
    auto* all = new Inventory;
    for (const Vendor vendor : {Vendor::amd, Vendor::nvidia}) {
      try {
        add_gpus_of(vendor, all->gpus);
      } catch (const Error& error) {
        all->absences.emplace_back(error.what());
      }
    }
    std::ranges::stable_partition(all->gpus,
                                  [](const Hardware& gpu) { return !gpu.is_integrated; });
    return all;
  }();
  return *found;
}

}  // namespace weft::detail::hip
