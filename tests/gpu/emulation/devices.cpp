// The drivers' calls on devices and their memory.
#include "kernels/hip/runtime/vendor_calls.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "boards.hpp"
#include "machine.hpp"
#include "stand_in.hpp"

namespace emulation {
namespace {

namespace calls = weft::detail::hip::calls;

bool is_torn_down = false;

Board*& chosen_board() {
  if (is_torn_down) die("the driver is called after its destructors have run");
  thread_local Board* chosen = &board_at(0);
  return chosen;
}

void require_within(const Ranges& ranges, const void* address, std::size_t size, const char* why) {
  const auto* start = static_cast<const char*>(address);
  const auto next = ranges.upper_bound(start);
  if (next == ranges.begin() || start + size > std::prev(next)->first + std::prev(next)->second)
    die(why);
}

/// Filled with NaNs, and with no slack, so that ASan sees a step past the end.
void* allocate_in(Ranges& ranges, std::size_t size) {
  void* address = nullptr;
  if (size == 0 || posix_memalign(&address, 256, size) != 0) die("a bad size to allocate");
  ranges[static_cast<char*>(address)] = size;
  return std::memset(address, 0xff, size);
}

int give_copy(void* stream, void* to, const Ranges& targets, const void* from,
              const Ranges& sources, std::size_t size) {
  require_within(targets, to, size, "a copy's target isn't this device's or pinned memory");
  require_within(sources, from, size, "a copy's source isn't this device's or pinned memory");
  give(stream, [=] { std::memcpy(to, from, size); });
  return 0;
}

}  // namespace

Board& board_at(int number) {
  static auto* const boards =
      new Board[board_count]{{plays("ryzen") ? "gfx90c:xnack-" : "gfx90a:sramecc+:xnack-", 64},
                             {plays("rdna_4")   ? "gfx1201"
                              : plays("rdna_3") ? "gfx1100"
                                                : "gfx1030",
                              32},
                             {plays("new_nvidia") ? "sm_120" : "sm_90", 32}};
  return boards[number];
}

std::string bus_address_of(const Board& board) {
  // As when a scheduler shows each process other GPUs, under the same numbers.
  return fmt::format("{:08x}:{:02x}:00.0", plays("own_gpus") ? getpid() : 0, &board - &board_at(0));
}

Board& current_board(const void* stream) {
  if (stream != nullptr) stream_of(stream);
  return *chosen_board();
}

bool plays(const char* scenario) {
  const char* wanted = std::getenv("WEFT_STAND_IN");
  return wanted != nullptr && std::strcmp(wanted, scenario) == 0;
}

int begin_call(const char* name) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  Controls& controls = *stand_in_controls();
  // A driver doesn't throw, so a call that has been seen before allocates nothing here.
  const auto known = controls.calls.find(name);
  ++(known != controls.calls.end() ? known->second : controls.calls[name]);
  if (controls.failing != name || controls.spared-- > 0) return 0;
  controls.failing.clear();
  return controls.failure;
}

}  // namespace emulation

using namespace emulation;

// NOLINTBEGIN(readability-identifier-naming): the vendors' names.
extern "C" {

Controls* stand_in_controls() {
  static auto* const controls = new Controls;
  return controls;
}

int hipInit(unsigned /*flags*/) {
  std::atexit([] { is_torn_down = true; });
  return plays("no_device") ? calls::no_device : 0;
}

const char* hipGetErrorName(int /*status*/) { return "hipErrorStandIn"; }

int cuGetErrorName(int /*status*/, const char** name) {
  *name = "CUDA_ERROR_STAND_IN";
  return 0;
}

int hipRuntimeGetVersion(int* version) {
  *version = plays("hip_5") ? 50'221'153 : plays("rocm_7_2") ? 70'226'015 : 60'342'134;
  return 0;
}

int cuDriverGetVersion(int* version) { return *version = plays("old_driver") ? 11'080 : 12'080, 0; }

int cuInit(unsigned flags) {
  if (plays("stub_library")) return calls::cuda_stub_library;
  return plays("driver_mismatch") ? calls::cuda_driver_mismatch : hipInit(flags);
}

int hipGetDeviceCount(int* count) { return *count = amd_boards, 0; }
int cuDeviceGetCount(int* count) { return *count = board_count - amd_boards, 0; }
int hipDeviceGet(int* device, int number) { return *device = number, 0; }
int cuDeviceGet(int* device, int number) { return *device = amd_boards + number, 0; }
int hipDeviceTotalMem(std::size_t* bytes, int /*device*/) {
  return *bytes = Controls().capacity, 0;
}
int hipGetDevice(int* device) {
  return *device = static_cast<int>(chosen_board() - &board_at(0)), 0;
}
int hipSetDevice(int device) { return chosen_board() = &board_at(device), 0; }
int cuDevicePrimaryCtxRetain(void** context, int device) { return *context = &board_at(device), 0; }
int cuCtxGetCurrent(void** context) { return *context = chosen_board(), 0; }
int cuCtxSetCurrent(void* context) { return chosen_board() = static_cast<Board*>(context), 0; }

int hipDeviceGetName(char* name, int room, int /*device*/) {
  std::snprintf(name, room, "Emulated GPU");
  return 0;
}

int hipDeviceGetPCIBusId(char* address, int room, int device) {
  std::snprintf(address, room, "%s", bus_address_of(board_at(device)).c_str());
  return 0;
}

int hipGetDeviceProperties(void* address, int device) {
  auto& properties = *static_cast<calls::HipProperties*>(address);
  properties.wave = static_cast<int>(board_at(device).wave);
  std::snprintf(properties.architecture, sizeof properties.architecture, "%s",
                board_at(device).architecture);
  return 0;
}

int hipDeviceGetAttribute(int* value, int which, int device) {
  *value = which == calls::hip_integrated_attribute && device == 0 && plays("integrated") ? 1 : 0;
  return 0;
}

int cuDeviceGetAttribute(int* value, int which, int device) {
  const int major = number_of(board_at(device).architecture) / 10;
  *value = which == calls::wave_attribute ? 32 : which == calls::major_attribute ? major : 0;
  return 0;
}

int hipMalloc(void** address, std::size_t size) {
  if (const int status = begin_call(__func__)) return status;
  Controls& controls = *stand_in_controls();
  if (controls.allocated + size > controls.capacity) return calls::out_of_memory;
  controls.allocated += size;
  *address = allocate_in(current_board().memory, size);
  return 0;
}

int hipFree(void* address) {
  const auto range = current_board().memory.extract(static_cast<char*>(address));
  if (!range) die("memory is freed that this device didn't allocate");
  stand_in_controls()->allocated -= range.mapped();
  std::free(address);
  return begin_call(__func__);
}

int hipHostMalloc(void** address, std::size_t size, unsigned /*flags*/) {
  if (const int status = begin_call(__func__)) return status;
  *address = allocate_in(current_board().pinned, size);
  return 0;
}

int hipMemcpyHtoDAsync(void* to, void* from, std::size_t size, void* stream) {
  if (const int status = begin_call(__func__)) return status;
  Board& board = current_board(stream);
  stand_in_controls()->uploaded += size;
  give(stream, [size] { stand_in_controls()->arrived += size; });
  return give_copy(stream, to, board.memory, from, board.pinned, size);
}

int hipMemcpyDtoHAsync(void* to, void* from, std::size_t size, void* stream) {
  if (const int status = begin_call(__func__)) return status;
  Board& board = current_board(stream);
  stand_in_controls()->downloaded += size;
  return give_copy(stream, to, board.pinned, from, board.memory, size);
}

int hipMemcpyDtoDAsync(void* to, void* from, std::size_t size, void* stream) {
  Board& board = current_board(stream);
  return give_copy(stream, to, board.memory, from, board.memory, size);
}

int hipMemsetD8Async(void* to, unsigned char value, std::size_t size, void* stream) {
  require_within(current_board(stream).memory, to, size, "a fill's target isn't this device's");
  give(stream, [=] { std::memset(to, value, size); });
  return 0;
}

}  // extern "C"

STAND_IN_ALIAS(cuDeviceGetName, hipDeviceGetName);
STAND_IN_ALIAS(cuDeviceGetPCIBusId, hipDeviceGetPCIBusId);
STAND_IN_ALIAS(cuDeviceTotalMem_v2, hipDeviceTotalMem);
STAND_IN_ALIAS(cuMemAlloc_v2, hipMalloc);
STAND_IN_ALIAS(cuMemFree_v2, hipFree);
STAND_IN_ALIAS(cuMemHostAlloc, hipHostMalloc);
STAND_IN_ALIAS(cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync);
STAND_IN_ALIAS(cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync);
STAND_IN_ALIAS(cuMemcpyDtoDAsync_v2, hipMemcpyDtoDAsync);
STAND_IN_ALIAS(cuMemsetD8Async, hipMemsetD8Async);
// NOLINTEND(readability-identifier-naming)
