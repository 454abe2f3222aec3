// Putting arrays on devices.
#include <weft/run/device.hpp>
#include "dsl/graph/node.hpp"
#include "dsl/run/backend.hpp"
#include "dsl/run/tracing.hpp"

#include <utility>

namespace weft::detail {

NodeRef placed_copy(const NodeRef& array, Device device) {
  Stored copy = packed_copy(node_in(array).value);
  backend_of(device).place(*copy.storage, resolved(device));
  if (active_tracer != nullptr)
    active_tracer->note_transfer(device.kind() == Device::Kind::gpu ? "to_gpu" : "to_cpu", copy);
  return array_node(std::move(copy));
}

Device device_of_array(const NodeRef& array) {
  const int home = node_in(array).value.storage->home;
  return home == Storage::on_no_gpu ? Device::cpu() : Device::gpu(home);
}

}  // namespace weft::detail
