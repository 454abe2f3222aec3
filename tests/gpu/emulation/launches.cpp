// The drivers' calls on modules, launches and graphs.
#include "kernels/hip/runtime/vendor_calls.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "boards.hpp"
#include "machine.hpp"
#include "stand_in.hpp"

using namespace emulation;

namespace {

std::size_t stack_needed_by(void* function) {
  const std::size_t needed = stand_in_controls()->needed_stack;
  Dl_info symbol{};
  if (needed == 0 || dladdr(function, &symbol) == 0) return 0;
  return std::string_view(symbol.dli_sname) == "enter_kernel1" ? needed : 0;
}

int grow_stacks(std::size_t bytes) {
  Controls& controls = *stand_in_controls();
  if (bytes <= controls.reserved_stack) return 0;
  const std::size_t more = bytes - controls.reserved_stack;
  if (controls.allocated + more > controls.capacity) return weft::detail::hip::calls::out_of_memory;
  controls.allocated += more;
  controls.reserved_stack = bytes;
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the vendors' names.
extern "C" {

int hipModuleLoadData(void** module, const void* image) {
  if (const int status = begin_call(__func__)) return status;
  ImageHeader header;
  std::memcpy(&header, image, sizeof header);
  const char* own = current_board().architecture;
  const bool is_ptx = std::string_view(header.architecture).starts_with("compute_");
  if (is_ptx ? number_of(header.architecture) > number_of(own)
             : !std::string_view(own).starts_with(header.architecture))
    die("a module is for another architecture");
  std::string path = std::filesystem::temp_directory_path() / "weft-module-XXXXXX";
  const int file = mkstemp(path.data());
  if (write(file, static_cast<const char*>(image) + sizeof header, header.size) < 0)
    die("can't write a module to load it");
  close(file);
  *module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  unlink(path.c_str());
  if (*module == nullptr) die(dlerror());
  return 0;
}

int hipModuleUnload(void* module) {
  for (const Stream& stream : current_board().streams)
    if (!stream.waiting.empty()) die("a module is unloaded while work is waiting");
  dlclose(module);
  return begin_call(__func__);
}

int hipModuleGetFunction(void** function, void* module, const char* name) {
  if (const int status = begin_call(__func__)) return status;
  constexpr int not_found = 500;
  *function = dlsym(module, (std::string("enter_") + name).c_str());
  return *function != nullptr ? 0 : not_found;
}

int cuFuncGetAttribute(int* value, int /*which*/, void* function) {
  return *value = static_cast<int>(stack_needed_by(function)), 0;
}
int cuCtxGetLimit(std::size_t* value, int /*which*/) {
  return *value = stand_in_controls()->reserved_stack, 0;
}
int cuCtxSetLimit(int /*which*/, std::size_t value) { return grow_stacks(value); }

int hipModuleLaunchKernel(void* function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                          unsigned threads, unsigned threads_y, unsigned threads_z,
                          unsigned shared_bytes, void* stream, void** arguments, void** extra) {
  if (const int status = begin_call(__func__)) return status;
  if (const int status = grow_stacks(stack_needed_by(function))) return status;
  const auto entry = reinterpret_cast<Entry>(function);
  std::vector<unsigned long long> values(entry(nullptr, nullptr));
  if (blocks == 0 || threads > 1024 || 1ULL * blocks * threads >> 32U != 0 ||
      8 * values.size() > 4096)
    die("a launch is past the vendors' limits");
  if (blocks_y * blocks_z * threads_y * threads_z != 1 || shared_bytes != 0 || extra != nullptr)
    die("a launch needs what isn't emulated");
  for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(&values[i], arguments[i], 8);
  give(stream, [=, wave = current_board().wave] {
    run_grid(entry, values.data(), blocks, threads, wave);
    ++stand_in_controls()->kernels_run;
  });
  return 0;
}

int hipStreamBeginCapture(void* handle, int /*mode*/) {
  Stream& stream = stream_of(handle);
  if (stream.capture) die("a stream is captured twice");
  stream.capture = std::make_unique<Work>();
  stream.capturer = std::this_thread::get_id();
  return begin_call(__func__);
}

int hipStreamEndCapture(void* stream, void** graph) {
  *graph = stream_of(stream).capture.release();
  if (*graph == nullptr) die("a capture ends that never began");
  return 0;
}

int hipGraphInstantiateWithFlags(void** ready, void* graph, unsigned long long /*flags*/) {
  if (const int status = begin_call(__func__)) return status;
  *ready = new Work(*static_cast<Work*>(graph));
  return 0;
}

int hipGraphLaunch(void* ready, void* stream) {
  if (const int status = begin_call(__func__)) return status;
  give(stream, [ready] {
    for (const auto& work : *static_cast<Work*>(ready)) work();
  });
  return 0;
}

int hipGraphDestroy(void* graph) {
  delete static_cast<Work*>(graph);
  return begin_call(__func__);
}

}  // extern "C"

STAND_IN_ALIAS(cuModuleLoadData, hipModuleLoadData);
STAND_IN_ALIAS(cuModuleUnload, hipModuleUnload);
STAND_IN_ALIAS(cuModuleGetFunction, hipModuleGetFunction);
STAND_IN_ALIAS(cuLaunchKernel, hipModuleLaunchKernel);
STAND_IN_ALIAS(cuStreamBeginCapture_v2, hipStreamBeginCapture);
STAND_IN_ALIAS(cuStreamEndCapture, hipStreamEndCapture);
STAND_IN_ALIAS(cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags);
STAND_IN_ALIAS(cuGraphLaunch, hipGraphLaunch);
STAND_IN_ALIAS(cuGraphDestroy, hipGraphDestroy);
STAND_IN_ALIAS(cuGraphExecDestroy, hipGraphDestroy);
STAND_IN_ALIAS(hipGraphExecDestroy, hipGraphDestroy);
// NOLINTEND(readability-identifier-naming)
