#include "kernels/hip/runtime/library.hpp"
#include "dsl/core/fail.hpp"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <set>
#include <utility>

namespace weft::detail::hip {
namespace {

Library find_hip_runtime() {
  const std::vector<std::string> names{"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6",
                                       "libamdhip64.so.5"};
  Whereabouts where{"HIP runtime", "WEFT_HIP_LIBRARY", names};
  // The user's own HIP code may have brought one, and a process can't have two.
  if (!setting(where.variable)) {
    if (std::optional<Library> own = Library::loaded(Vendor::amd, where)) return *own;
  }
  std::vector<std::string> folders{"", "/opt/rocm/lib/"};
  if (const auto root = setting("ROCM_PATH")) folders.insert(folders.begin(), *root + "/lib/");
  where.files.clear();
  for (const std::string& folder : folders)
    for (const std::string& name : names) where.files.push_back(folder + name);
  return Library::first(Vendor::amd, std::move(where));
}

/// What a user can do about a driver's status.
const char* advice_on(Vendor vendor, int status) {
  if (status == calls::no_binary_for_gpu || status == calls::invalid_image)
    return "; the compiler doesn't suit the driver: install both from one release of ROCm or CUDA";
  if (vendor == Vendor::amd) return "";
  if (std::ranges::count(calls::lasting_cuda_errors, status) > 0)
    return "; this process can't go on with the GPU, and the values there are lost: start it again";
  switch (status) {
    case calls::cuda_stub_library:
      return "; that is the toolkit's stub: take its folder out of LD_LIBRARY_PATH";
    case calls::cuda_driver_mismatch:
      return "; libcuda and the kernel's module differ in version: restart the machine, or install "
             "the driver again";
    default: return "";
  }
}

}  // namespace

std::optional<std::string> setting(const char* variable) {
  const char* value = std::getenv(variable);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<bool> switch_setting(const char* variable) {
  const std::optional<std::string> value = setting(variable);
  if (!value) return std::nullopt;
  if (*value != "0" && *value != "1")
    fail("{} is \"{:.80}\": write 0 or 1, or unset it", variable, *value);
  return *value == "1";
}

std::vector<std::string> toolkit_files(std::string_view name,
                                       std::initializer_list<const char*> versions) {
  std::vector<std::string> files;
  const auto add_toolkits = [&](const std::string& roots) {
    glob_t found{};
    // Backwards, so that newer versions come first.
    if (glob(fmt::format("{}/lib64/{}.so*", roots, name).c_str(), 0, nullptr, &found) == 0)
      std::reverse_copy(found.gl_pathv, found.gl_pathv + found.gl_pathc, std::back_inserter(files));
    globfree(&found);
  };
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"})
    if (const auto root = setting(variable)) add_toolkits(*root);
  files.push_back(fmt::format("{}.so", name));
  for (const char* version : versions) files.push_back(fmt::format("{}.so.{}", name, version));
  for (const char* roots : {"/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda"})
    add_toolkits(roots);
  return files;
}

Library::Library(Vendor vendor, const char* title, void* handle)
    : vendor_(vendor), title_(title), handle_(handle) {
  const link_map* map = nullptr;
  std::error_code ignored;
  if (dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0)
    file_ = std::filesystem::canonical(map->l_name, ignored);
}

void Library::search(Vendor vendor, Whereabouts where,
                     const std::function<bool(const Library&)>& is_enough) {
  if (const auto chosen = setting(where.variable)) where.files = {*chosen};
  std::set<void*> seen;
  std::string cause;
  for (const std::string& file : where.files) {
    if (void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) {
      if (seen.insert(handle).second && is_enough({vendor, where.title, handle})) return;
      continue;
    }
    // A file that is there and won't load says more than one that is missing.
    const std::string said = dlerror();
    if (cause.empty() || !said.starts_with(file + ": cannot open")) cause = said;
  }
  if (seen.empty())
    fail("no {}: {} (install it, or name its file in {})", where.title, cause, where.variable);
}

Library Library::first(Vendor vendor, Whereabouts where) {
  std::optional<Library> found;
  search(vendor, std::move(where), [&](const Library& library) {
    found = library;
    return true;
  });
  return *found;
}

std::optional<Library> Library::loaded(Vendor vendor, const Whereabouts& where) {
  for (const std::string& file : where.files) {
    if (void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_NOLOAD))
      return Library(vendor, where.title, handle);
  }
  return std::nullopt;
}

const Library& Library::driver(Vendor vendor) {
  // Never destroyed, since static arrays may outlive it.
  const auto keep = [](Library library) {
    library.is_driver_ = true;
    return new Library(std::move(library));
  };
  if (vendor == Vendor::amd) {
    static const Library* const hip = keep(find_hip_runtime());
    return *hip;
  }
  static const Library* const cuda =
      keep(first(vendor, {"NVIDIA driver", "WEFT_CUDA_LIBRARY", {"libcuda.so.1"}}));
  return *cuda;
}

void* Library::find(const char* name) const { return dlsym(handle_, name); }

void* Library::symbol(const char* name) const {
  void* address = find(name);
  if (address == nullptr) fail("the {} {} is too old: it lacks {}", title_, file_.string(), name);
  return address;
}

void Library::fail_in(const char* function, int status) const {
  const char* name = nullptr;
  if (is_driver_ && vendor_ == Vendor::amd)
    name = reinterpret_cast<const char* (*)(int)>(symbol(calls::hip_error_name.hip))(status);
  if (is_driver_ && vendor_ == Vendor::nvidia) attempt(calls::cuda_error_name, status, &name);
  fail("{} failed: {} ({}){}", function, name != nullptr ? name : "error", status,
       is_driver_ ? advice_on(vendor_, status) : "");
}

std::string Library::identity() const {
  struct stat facts{};
  if (stat(file_.c_str(), &facts) != 0) return {};
  return fmt::format("{} {} {}", file_.string(), facts.st_size, facts.st_mtime);
}

}  // namespace weft::detail::hip
