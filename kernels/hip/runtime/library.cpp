#include <weft/internal/core/fail.hpp>
#include <weft/internal/gpu/library.hpp>

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <link.h>
#include <sys/stat.h>

#include <cstdlib>

namespace weft::detail::gpu {
namespace {

struct Whereabouts {
  const char* title;
  /// Names the one file to try, in place of these.
  const char* variable;
  std::vector<const char*> files;
};

Whereabouts whereabouts_of(Vendor vendor, bool is_driver) {
  const std::vector<const char*> hip{"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6",
                                     "libamdhip64.so.5", "/opt/rocm/lib/libamdhip64.so"};
  if (vendor == Vendor::amd && is_driver) return {"HIP runtime", "WEFT_HIP_LIBRARY", hip};
  if (vendor == Vendor::amd) {
    Whereabouts compiler{"hipRTC",
                         "WEFT_HIPRTC_LIBRARY",
                         {"libhiprtc.so", "libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so.5",
                          "/opt/rocm/lib/libhiprtc.so"}};
    // Older versions have the compiler inside the runtime.
    compiler.files.insert(compiler.files.end(), hip.begin(), hip.end());
    return compiler;
  }
  if (is_driver) return {"NVIDIA driver", "WEFT_CUDA_LIBRARY", {"libcuda.so.1"}};
  return {"NVRTC",
          "WEFT_NVRTC_LIBRARY",
          {"libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12", "/usr/local/cuda/lib64/libnvrtc.so"}};
}

void describe_amd(const Library& hip, Hardware& gpu) {
  calls::HipProperties properties{};
  hip(calls::device_properties, &properties, gpu.handle);
  gpu.target = {Vendor::amd, properties.architecture, properties.wave};
  // HIP 5.2 runs a module's kernel at once, even in a stream that is being captured.
  constexpr int version_6 = 60'000'000;
  int version = 0;
  hip(calls::runtime_version, &version);
  gpu.has_graphs = version >= version_6;
}

void describe_nvidia(const Library& cuda, Hardware& gpu) {
  const auto attribute = [&](int which) {
    int value = 0;
    cuda(calls::device_attribute, &value, which, gpu.handle);
    return value;
  };
  gpu.target = {
      Vendor::nvidia,
      fmt::format("sm_{}{}", attribute(calls::major_attribute), attribute(calls::minor_attribute)),
      attribute(calls::wave_attribute)};
  gpu.has_graphs = true;
}

void add_gpus_of(Vendor vendor, std::vector<Hardware>& gpus) {
  const Library& driver = Library::driver(vendor);
  int count = 0;
  const int started = driver.attempt(calls::init, 0);
  // With no device, HIP's start may fail with any status, and only the count tells why.
  const int counted = driver.attempt(calls::count_devices, &count);
  if (started == calls::no_device || counted == calls::no_device || (counted == 0 && count == 0))
    fail("the {} finds no device", whereabouts_of(vendor, true).title);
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
    gpus.push_back(std::move(gpu));
  }
}

}  // namespace

Library::Library(Vendor vendor, bool is_driver) : vendor_(vendor), is_driver_(is_driver) {
  Whereabouts where = whereabouts_of(vendor, is_driver);
  if (const char* chosen = std::getenv(where.variable); chosen != nullptr && *chosen != '\0')
    where.files = {chosen};
  std::string cause;
  for (const char* file : where.files) {
    handle_ = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) return;
    // A file that is there and won't load says more than one that is missing.
    const std::string said = dlerror();
    if (cause.empty() || !said.starts_with(fmt::format("{}: cannot open", file))) cause = said;
  }
  fail("no {}: {} ({} can name the file)", where.title, cause, where.variable);
}

const Library& Library::driver(Vendor vendor) {
  if (vendor == Vendor::amd) {
    static const Library hip(vendor, true);
    return hip;
  }
  static const Library cuda(vendor, true);
  return cuda;
}

const Library& Library::compiler(Vendor vendor) {
  if (vendor == Vendor::amd) {
    static const Library hiprtc(vendor, false);
    return hiprtc;
  }
  static const Library nvrtc(vendor, false);
  return nvrtc;
}

void* Library::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr)
    fail("the {} is too old: it lacks {}", whereabouts_of(vendor_, is_driver_).title, name);
  return address;
}

void Library::fail_in(const char* function, int status) const {
  const char* name = nullptr;
  if (is_driver_ && vendor_ == Vendor::amd)
    name = reinterpret_cast<const char* (*)(int)>(symbol(calls::hip_error_name.hip))(status);
  if (is_driver_ && vendor_ == Vendor::nvidia) attempt(calls::cuda_error_name, status, &name);
  fail("{} failed: {} ({})", function, name != nullptr ? name : "error", status);
}

std::string Library::identity() const {
  const link_map* loaded = nullptr;
  struct stat file{};
  if (dlinfo(handle_, RTLD_DI_LINKMAP, &loaded) != 0 || stat(loaded->l_name, &file) != 0) return {};
  return fmt::format("{} {} {}", loaded->l_name, file.st_size, file.st_mtime);
}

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
    return all;
  }();
  return *found;
}

}  // namespace weft::detail::gpu
