// Naming, listing and choosing devices.
#include <weft/run/device.hpp>
#include <weft/run/ranks.hpp>
#include "dsl/core/fail.hpp"
#include "dsl/run/backend.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <atomic>
#include <charconv>
#include <cstdlib>
#include <optional>

namespace weft {
namespace {

thread_local constinit std::optional<Device> scoped_device;

constinit std::atomic<int> rank_on_machine = 0;

constexpr Device offered_kinds[] = {Device::cpu(), Device::gpu()};

Device device_from_environment() {
  const char* name = std::getenv("WEFT_DEVICE");
  if (name == nullptr || *name == '\0') return Device::cpu();
  try {
    return parse_device(name);
  } catch (const Error& error) {
    detail::fail("WEFT_DEVICE: {}", error.what());
  }
}

}  // namespace

Device parse_device(std::string_view name) {
  const std::locale& plain = std::locale::classic();
  const std::string text = boost::to_lower_copy(boost::trim_copy(std::string(name), plain), plain);
  if (text == "reference") return Device::reference();
  const bool is_gpu = text.starts_with("gpu");
  if (is_gpu || text.starts_with("cpu")) {
    std::string_view digits = std::string_view(text).substr(3);
    if (digits.empty()) return is_gpu ? Device::gpu() : Device::cpu();
    // "gpu1" is plain enough, while "cpu1" could be a core or a count.
    const bool has_colon = digits.starts_with(':');
    digits.remove_prefix(has_colon ? 1 : 0);
    int number = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    if (error == std::errc() && end == digits.end() && number >= 0 && (is_gpu || has_colon))
      return is_gpu ? Device::gpu(number) : Device::cpu(number);
  }
  detail::fail("\"{:.80}\" isn't a device: use cpu, cpu:THREADS, gpu, gpu:INDEX or reference",
               name);
}

std::string to_string(Device device) {
  if (device.kind() == Device::Kind::reference) return "reference";
  if (device.kind() == Device::Kind::gpu)
    return detail::names_index(device) ? fmt::format("gpu:{}", device.index()) : "gpu";
  return device.threads() == 0 ? "cpu" : fmt::format("cpu:{}", device.threads());
}

std::vector<Device> devices() {
  std::vector<Device> all;
  for (const Device kind : offered_kinds) {
    for (const auto& entry : detail::backend_of(kind).devices().found) all.push_back(entry.device);
  }
  return all;
}

std::string describe_devices() {
  std::string text;
  for (const Device kind : offered_kinds) {
    const detail::DeviceList list = detail::backend_of(kind).devices();
    for (const auto& [device, description] : list.found)
      text += fmt::format("{:<5}  {}\n", to_string(device), description);
    for (const std::string& absence : list.absences) text += fmt::format("-      {}\n", absence);
  }
  return text;
}

void detail::set_rank_on_machine(int rank) { rank_on_machine = rank; }

Device detail::resolved(Device device) {
  if (device.kind() != Device::Kind::gpu || names_index(device) || rank_on_machine == 0)
    return device;
  static const auto count = static_cast<int>(backend_of(device).devices().found.size());
  // With none, its first use says why.
  return count > 0 ? Device::gpu(rank_on_machine % count) : device;
}

Device default_device() {
  if (scoped_device) return detail::resolved(*scoped_device);
  static const Device named = device_from_environment();
  return detail::resolved(named);
}

DeviceScope::DeviceScope(Device device) : outer_(default_device()) { scoped_device = device; }
DeviceScope::~DeviceScope() { scoped_device = outer_; }

void synchronise(Device device) {
  detail::backend_of(device).synchronise(detail::resolved(device));
}

}  // namespace weft
