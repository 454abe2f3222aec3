// hipRTC and NVRTC, by way of GCC with its sanitizers.
#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "stand_in.hpp"

namespace emulation {
namespace {

struct HostProgram {
  std::string source, log, image;
};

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
  *major = 1;
  *minor = 0;
  return 0;
}

int hiprtcCreateProgram(void** program, const char* source, const char* /*name*/, int /*headers*/,
                        const char** /*texts*/, const char** /*names*/) {
  *program = new HostProgram{source, {}, {}};
  return 0;
}

int hiprtcCompileProgram(void* handle, int count, const char** options) {
  if (const int status = begin_call(__func__)) return status;
  constexpr int compilation_failed = 6;
  HostProgram& program = program_at(handle);
  ImageHeader header{};
  int wave = 0;
  for (int i = 0; i < count; ++i) {
    std::sscanf(options[i], "--gpu-architecture=%31[a-z0-9_]", header.architecture);
    std::sscanf(options[i], "-DWEFT_WAVE=%d", &wave);
  }
  const std::string_view architecture = header.architecture;
  const std::string target = architecture.starts_with("sm_")
                                 ? fmt::format("__CUDA_ARCH__={}0", architecture.substr(3))
                                 : fmt::format("__{}__", architecture);

  std::string folder = std::filesystem::temp_directory_path() / "weft-kernels-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return compilation_failed;
  std::ofstream(folder + "/kernels.cpp") << with_entries(program.source);
  const int status = std::system(
      fmt::format(
          "cd '{}' && env -u LD_PRELOAD g++ -std=c++17 -w -pipe -shared -fPIC -fvisibility=hidden "
          "-fno-gnu-unique -fno-exceptions -fno-asynchronous-unwind-tables -fuse-ld=gold "
          "-ffp-contract=off -fsanitize=address,alignment,bounds,shift-exponent "
          "-fno-sanitize-recover=all "
          "-fno-sanitize-address-use-after-scope --param asan-stack=0 "
          "-I '{}' -include language.inc '-DWEFT_INSTRUCTIONS=\"instructions.inc\"' -DWEFT_WAVE={} "
          "-D{} "
          "kernels.cpp -o kernels.so 2>log",
          folder, WEFT_EMULATION_FOLDER, wave, target)
          .c_str());
  program.log = contents_of(folder + "/log");
  const std::string object = contents_of(folder + "/kernels.so");
  header.size = object.size();
  program.image = std::string(reinterpret_cast<const char*>(&header), sizeof header) + object;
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
  *size = program_at(program).image.size();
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
STAND_IN_ALIAS(nvrtcDestroyProgram, hiprtcDestroyProgram);
// NOLINTEND(readability-identifier-naming)
