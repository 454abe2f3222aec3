// The one file that names the back ends.
#include "dsl/run/backend.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/hip/backend.hpp"
#include "kernels/reference/reference.hpp"

namespace weft::detail {

const Backend& backend_of(Device device) {
  switch (device.kind()) {
    case Device::Kind::cpu: return cpu::backend();
    case Device::Kind::gpu: return hip::backend();
    case Device::Kind::reference: break;
  }
  return reference::backend();
}

}  // namespace weft::detail
