// hipRTC and NVRTC, by way of GCC with its sanitizers.
#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "boards.hpp"
#include "machine.hpp"
#include "stand_in.hpp"

namespace emulation {
namespace {

struct HostProgram {
  std::string source, log, image;
  bool is_ptx = false;
};

struct Release {
  int major, minor;
  std::vector<int> architectures;
};

/// A copy of this library plays the NVRTC whose file name it has.
Release nvrtc_release() {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(nvrtc_release), &own);
  const std::string_view file = own.dli_fname;
  if (file.ends_with(".so.13")) return {13, 0, {75, 80, 86, 89, 90, 100, 120, 121}};
  if (file.ends_with(".so.11.2")) return {11, 2, {35, 50, 61, 70, 75, 80, 86}};
  return {12, 4, {50, 61, 70, 75, 80, 86, 89, 90}};
}

constexpr std::array isas{"amdgcn-amd-amdhsa--gfx90a", "amdgcn-amd-amdhsa--gfx1030",
                          "amdgcn-amd-amdhsa--gfx1100"};

constexpr std::string_view metering = "-DWEFT_METERED -fsanitize=kernel-address",
                           checking =
                               "-fsanitize=address,alignment,bounds,shift-exponent "
                               "-fno-sanitize-recover=all -fno-sanitize-address-use-after-scope "
                               "--param asan-stack=0";

HostProgram& program_at(void* handle) { return *static_cast<HostProgram*>(handle); }

std::string contents_of(const std::string& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

std::string with_entries(std::string source) {
  for (int i = 0; source.find(fmt::format("void kernel{}(", i)) != std::string::npos; ++i)
    source += fmt::format("ENTRY(kernel{})\n", i);
  return source;
}

}  // namespace
}  // namespace emulation

using namespace emulation;

// NOLINTBEGIN(readability-identifier-naming): the vendors' names.
extern "C" {

int hiprtcVersion(int* major, int* minor) {
  *major = nvrtc_release().major;
  *minor = nvrtc_release().minor;
  return 0;
}

int nvrtcGetNumSupportedArchs(int* count) {
  return *count = static_cast<int>(nvrtc_release().architectures.size()), 0;
}

int nvrtcGetSupportedArchs(int* architectures) {
  return std::ranges::copy(nvrtc_release().architectures, architectures), 0;
}

int amd_comgr_get_isa_count(std::size_t* count) { return *count = isas.size(), 0; }
int amd_comgr_get_isa_name(std::size_t index, const char** name) {
  return *name = isas.at(index), 0;
}

int hiprtcCreateProgram(void** program, const char* source, const char* /*name*/, int /*headers*/,
                        const char** /*texts*/, const char** /*names*/) {
  *program = new HostProgram{source, {}, {}};
  return 0;
}

int hiprtcCompileProgram(void* handle, int count, const char** options) {
  if (const int status = begin_call(__func__)) return status;
  constexpr int invalid_option = 5, compilation_failed = 6;
  HostProgram& program = program_at(handle);
  thread_local std::string last_image;
  if (stand_in_controls()->repeats_image) return program.image = last_image, 0;
  ImageHeader header{};
  int wave = 0;
  for (int i = 0; i < count; ++i) {
    std::sscanf(options[i], "--gpu-architecture=%31[a-z0-9_]", header.architecture);
    std::sscanf(options[i], "-DWEFT_WAVE=%d", &wave);
  }
  const std::string architecture = header.architecture;
  const bool is_amd = architecture.starts_with("gfx");
  if (is_amd && std::ranges::count(isas, "amdgcn-amd-amdhsa--" + architecture) == 0)
    die("hipRTC is given an architecture that it doesn't know");
  if (!is_amd && std::ranges::count(nvrtc_release().architectures, number_of(architecture)) == 0)
    return invalid_option;
  program.is_ptx = architecture.starts_with("compute_");
  const std::string target = is_amd ? fmt::format("__{}__", architecture)
                                    : fmt::format("__CUDA_ARCH__={}0", number_of(architecture));

  std::string folder = std::filesystem::temp_directory_path() / "weft-kernels-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return compilation_failed;
  std::ofstream(folder + "/kernels.cpp") << with_entries(program.source);
  const int status = std::system(
      fmt::format(
          "cd '{}' && env -u LD_PRELOAD g++ -std=c++17 -w -pipe -shared -fPIC -fvisibility=hidden "
          "-fno-gnu-unique -fno-exceptions -fno-asynchronous-unwind-tables "
          // Gold is quicker, but Debian 13 no longer installs it.
          "$(command -v ld.gold >/dev/null && echo -fuse-ld=gold) "
          "-ffp-contract=off {} "
          "-I '{}' -include language.inc '-DWEFT_INSTRUCTIONS=\"instructions.inc\"' -DWEFT_WAVE={} "
          "-D{} "
          "kernels.cpp -o kernels.so 2>log",
          folder, plays("metered") ? metering : checking, WEFT_EMULATION_FOLDER, wave, target)
          .c_str());
  program.log = contents_of(folder + "/log");
  const std::string object = contents_of(folder + "/kernels.so");
  header.size = object.size();
  program.image = std::string(reinterpret_cast<const char*>(&header), sizeof header) + object;
  last_image = program.image;
  std::filesystem::remove_all(folder);
  return status == 0 ? 0 : compilation_failed;
}

int hiprtcGetProgramLogSize(void* program, std::size_t* size) {
  *size = program_at(program).log.size() + 1;
  return 0;
}

int hiprtcGetProgramLog(void* program, char* log) {
  std::memcpy(log, program_at(program).log.c_str(), program_at(program).log.size() + 1);
  return 0;
}

int hiprtcGetCodeSize(void* program, std::size_t* size) {
  *size = program_at(program).is_ptx ? 0 : program_at(program).image.size();
  return 0;
}

int nvrtcGetPTXSize(void* program, std::size_t* size) {
  *size = program_at(program).is_ptx ? program_at(program).image.size() : 0;
  return 0;
}

int hiprtcGetCode(void* program, char* image) {
  program_at(program).image.copy(image, std::string::npos);
  return 0;
}

int hiprtcDestroyProgram(void** program) {
  delete &program_at(*program);
  return 0;
}

}  // extern "C"

STAND_IN_ALIAS(nvrtcVersion, hiprtcVersion);
STAND_IN_ALIAS(nvrtcCreateProgram, hiprtcCreateProgram);
STAND_IN_ALIAS(nvrtcCompileProgram, hiprtcCompileProgram);
STAND_IN_ALIAS(nvrtcGetProgramLogSize, hiprtcGetProgramLogSize);
STAND_IN_ALIAS(nvrtcGetProgramLog, hiprtcGetProgramLog);
STAND_IN_ALIAS(nvrtcGetCUBINSize, hiprtcGetCodeSize);
STAND_IN_ALIAS(nvrtcGetCUBIN, hiprtcGetCode);
STAND_IN_ALIAS(nvrtcGetPTX, hiprtcGetCode);
STAND_IN_ALIAS(nvrtcDestroyProgram, hiprtcDestroyProgram);
// NOLINTEND(readability-identifier-naming)
