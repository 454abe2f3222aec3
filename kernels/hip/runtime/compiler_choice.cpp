// Which of a machine's compilers suits a GPU and its driver.
#include "dsl/core/fail.hpp"
#include "kernels/hip/runtime/compiler.hpp"

#include <dlfcn.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

namespace weft::detail::hip {
namespace {

/// The one that was installed with the runtime, since another version's code may not load there.
Compiler choose_hiprtc(const Target& target) {
  Whereabouts where{"hipRTC", "WEFT_HIPRTC_LIBRARY", {}};
  if (!setting(where.variable)) {
    const Library& runtime = Library::driver(Vendor::amd);
    // libamdhip64.so.6.3.60300 goes with libhiprtc.so.6.
    const std::string name = runtime.file().filename();
    const std::size_t suffix = std::min(name.find(".so"), name.size());
    const std::size_t minor = name.find('.', suffix + std::size(".so"));
    where.files = {runtime.file().parent_path() /
                   ("libhiprtc" + name.substr(suffix, minor - suffix))};
    // Older versions have the compiler inside the runtime.
    if (runtime.has(calls::compile)) where.files.push_back(runtime.file());
  }
  return {Library::first(Vendor::amd, std::move(where)), target.architecture};
}

/// As 12040 for 12.4, which is how the driver gives its own.
int cuda_version_of(const Library& nvrtc) {
  int major = 0, minor = 0;
  nvrtc(calls::compiler_version, &major, &minor);
  return 1000 * major + 10 * minor;
}

std::string dotted(int cuda_version) {
  return fmt::format("{}.{}", cuda_version / 1000, cuda_version % 1000 / 10);
}

/// The newest that it knows and that is no newer than the GPU's, as 90 for sm_90, or else 0.
int nearest_architecture(const Library& nvrtc, int wanted) {
  int count = 0, nearest = 0;
  nvrtc(calls::count_architectures, &count);
  std::vector<int> known(count);
  nvrtc(calls::architectures, known.data());
  for (const int architecture : known)
    if (architecture <= wanted) nearest = std::max(nearest, architecture);
  return nearest;
}

/// The first that makes this GPU's machine code, or else the one whose PTX is nearest to it.
Compiler choose_nvrtc(const Target& target) {
  const int wanted = std::stoi(target.architecture.substr(std::size("sm_") - 1));
  std::optional<Library> best;
  int best_architecture = 0;
  std::vector<std::string> refusals;
  const Whereabouts where{"NVRTC", "WEFT_NVRTC_LIBRARY",
                          toolkit_files("libnvrtc", {"13", "12", "11.2"})};
  Library::search(Vendor::nvidia, where, [&](const Library& nvrtc) {
    const int version = cuda_version_of(nvrtc);
    const auto refuse = [&](const std::string& why) {
      refusals.push_back(fmt::format("{} ({}) {}", dotted(version), nvrtc.file().string(), why));
      return false;
    };
    if (!nvrtc.has(calls::architectures)) return refuse("is older than 11.2");
    const int architecture = nearest_architecture(nvrtc, wanted);
    if (architecture == 0) return refuse("is too new for the GPU");
    // A driver runs machine code of its own major version, but reads no PTX newer than itself.
    const int needed = architecture == wanted ? version / 1000 * 1000 : version;
    if (needed > target.cuda_version)
      return refuse("is too new for the driver, of CUDA " + dotted(target.cuda_version));
    if (architecture > best_architecture) {
      best = nvrtc;
      best_architecture = architecture;
    }
    return architecture == wanted;
  });
  if (!best) {
    fail("no NVRTC suits {}: {}. Install one that does; WEFT_NVRTC_LIBRARY can name its file",
         target.architecture, fmt::join(refusals, "; "));
  }
  // NVRTC opens this by its bare name, and 13.0 doesn't look in its own folder. If it is
  // elsewhere, the loader may still find it.
  const std::string builtins = "libnvrtc-builtins.so." + dotted(cuda_version_of(*best));
  dlopen((best->file().parent_path() / builtins).c_str(), RTLD_NOW | RTLD_LOCAL);
  const bool makes_ptx = best_architecture != wanted;
  return {*best, makes_ptx ? fmt::format("compute_{}", best_architecture) : target.architecture,
          makes_ptx};
}

}  // namespace

const Compiler& compiler_for(const Target& target) {
  struct Choices {
    std::mutex mutex;
    std::map<std::pair<std::string, int>, Compiler> made;
  };
  // Never destroyed, since a static's destructor may still compute.
  static Choices& choices = *new Choices;
  const std::lock_guard lock(choices.mutex);
  const std::pair key(target.architecture, target.cuda_version);
  if (const auto known = choices.made.find(key); known != choices.made.end()) return known->second;
  const auto choose = target.vendor == Vendor::amd ? choose_hiprtc : choose_nvrtc;
  return choices.made.emplace(key, choose(target)).first->second;
}

}  // namespace weft::detail::hip
