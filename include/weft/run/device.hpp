// Devices: where statements run, and where an array can be put.
#pragma once
#include <weft/array/array.hpp>
#include <weft/core/formatter.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

class Device;
namespace detail {
constexpr bool names_index(const Device& device);
}

class Device {
 public:
  enum class Kind : std::uint8_t { cpu, reference, gpu };

  /// Fused SIMD kernels. With 0 threads, it takes one for each CPU that the program may use.
  static constexpr Device cpu(int threads = 0) { return {Kind::cpu, threads, 0}; }
  /// Plain loops, one op at a time: slow, and plainly right.
  static constexpr Device reference() { return {Kind::reference, 1, 0}; }
  /// AMD's are numbered first, then NVIDIA's. One that isn't there is an error when it is used.
  static constexpr Device gpu(int index) { return {Kind::gpu, 1, index, true}; }
  /// Equal to `gpu(0)`. In an MPI job, it stands for each rank's own GPU.
  static constexpr Device gpu() { return {Kind::gpu, 1, 0}; }

  constexpr Kind kind() const { return kind_; }
  constexpr int threads() const { return threads_; }
  constexpr int index() const { return index_; }
  friend constexpr bool operator==(const Device& a, const Device& b) {
    return a.kind_ == b.kind_ && a.threads_ == b.threads_ && a.index_ == b.index_;
  }

 private:
  friend constexpr bool detail::names_index(const Device& device);
  constexpr Device(Kind kind, int threads, int index, bool names_index = false)
      : kind_(kind), names_index_(names_index), threads_(threads), index_(index) {}
  Kind kind_;
  bool names_index_;
  int threads_, index_;
};

constexpr bool detail::names_index(const Device& device) { return device.names_index_; }

/// `cpu`, `cpu:THREADS`, `reference`, `gpu` or `gpu:INDEX`, in either case.
Device parse_device(std::string_view name);
std::string to_string(Device device);

/// The CPU, and then each GPU. The first call loads the drivers.
std::vector<Device> devices();
/// A line for each of them, and for each driver that gave no GPU, the reason.
std::string describe_devices();

/// While it lives, this thread's arrays, and routines that name no device, use this one.
class DeviceScope {
 public:
  explicit DeviceScope(Device device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  Device outer_;
};

/// That of the innermost DeviceScope, or else the one that WEFT_DEVICE names, or else the CPU.
Device default_device();

/// Waits for all that a GPU has been given, and throws if it met a bad index. Reading a result does
/// both by itself; timing needs this.
void synchronise(Device device = default_device());

/// The instruction set of the CPU kernels: "avx512", "avx2" or "baseline".
std::string_view cpu_instruction_set();

namespace detail {
NodeRef placed_copy(const NodeRef& array, Device device);
Device device_of_array(const NodeRef& array);
}  // namespace detail

/// A packed copy. On a GPU, statements that use it run there, and what they write is there too.
template <class T, Layout L>
Array<T, L> to_device(const Array<T, L>& array, Device device) {
  return Array<T, L>(detail::Wrap{detail::placed_copy(node_of(array), device)});
}

/// The GPU that an array has been put on, or else the CPU.
template <class T, Layout L>
Device device_of(const Array<T, L>& array) {
  return detail::device_of_array(node_of(array));
}

}  // namespace weft

template <>
struct fmt::formatter<weft::Device> : weft::detail::ToStringFormatter {};
