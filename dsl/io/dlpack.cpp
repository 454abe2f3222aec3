#include <weft/array/create.hpp>
#include <weft/internal/graph/node.hpp>
#include <weft/internal/io/errors.hpp>
#include <weft/internal/io/payload.hpp>
#include <weft/internal/io/type_codes.hpp>
#include <weft/io/dlpack.hpp>

#include <dlpack/dlpack.h>

#include <memory>

namespace weft::detail {
namespace {

struct CallDeleter {
  void operator()(DLManagedTensor* tensor) const {
    if (tensor->deleter != nullptr) tensor->deleter(tensor);
  }
};
using OwnedTensor = std::unique_ptr<DLManagedTensor, CallDeleter>;

struct Imported final : Counted {
  explicit Imported(OwnedTensor owned) : tensor(std::move(owned)) {}
  OwnedTensor tensor;
};

struct Exported {
  NodeRef array;
  std::vector<std::int64_t> extents, strides;
  DLManagedTensor tensor{};
};

Shape shape_of_tensor(const DLTensor& tensor) {
  if (tensor.ndim < 0 || tensor.ndim > max_rank)
    fail("a tensor has 0 to {} axes, not {}", max_rank, tensor.ndim);
  if (tensor.ndim > 0 && tensor.shape == nullptr) fail("the tensor's shape is a null pointer");
  const Index extents(tensor.shape, tensor.ndim);
  for (const std::int64_t extent : extents) {
    if (extent < 0) fail("the tensor has the extent {}", extent);
  }
  return Shape(extents);
}

NodeRef borrow(OwnedTensor owned) {
  if (!owned) fail("the tensor is a null pointer");
  const DLTensor& tensor = owned->dl_tensor;
  const int device = tensor.device.device_type;
  if (device != kDLCPU && device != kDLCUDAHost && device != kDLROCMHost) {
    fail("the tensor is on a device of type {}; move it to the CPU first", device);
  }
  const auto [code, bits, lanes] = tensor.dtype;
  const Type type = lanes == 1 ? io::dlpack_type(code, bits) : Type::none;
  if (type == Type::none)
    fail("Weft has no element type for code {} with {} bits and {} lanes", code, bits, lanes);

  const Shape shape = shape_of_tensor(tensor);
  const bool has_data = tensor.data != nullptr && shape.size() > 0;
  std::byte* data = has_data ? static_cast<std::byte*>(tensor.data) + tensor.byte_offset : nullptr;
  if (reinterpret_cast<std::uintptr_t>(data) % io::word_size(type) != 0) {
    fail("the tensor's data isn't aligned for {}; copy it first", facts(type).name);
  }
  const Index strides(tensor.strides, tensor.strides == nullptr ? 0 : tensor.ndim);
  return borrowed_array(type, data, shape, strides,
                        Ref<Counted>::adopt(new Imported(std::move(owned))));
}

}  // namespace

NodeRef import_dlpack(DLManagedTensor* tensor, Type type) {
  return io::naming("from_dlpack",
                    [&] { return io::converted(borrow(OwnedTensor(tensor)), type); });
}

DLManagedTensor* export_dlpack(const NodeRef& array) {
  const Node& node = node_in(array);
  const std::uint8_t code = io::naming("to_dlpack", [&] { return io::dlpack_code(node.type); });
  const Strides& strides = node.value.strides;
  auto exported = std::make_unique<Exported>();
  exported->array = array;
  exported->extents = io::extents_of(node.value.shape);
  exported->strides.assign(strides.begin(), strides.end());
  exported->tensor = {
      .dl_tensor = {.data = lend_first_element(array),
                    .device = {kDLCPU, 0},
                    .ndim = node.value.shape.rank(),
                    .dtype = {code, static_cast<std::uint8_t>(facts(node.type).bits), 1},
                    .shape = exported->extents.data(),
                    .strides = exported->strides.data(),
                    .byte_offset = 0},
      .manager_ctx = exported.get(),
      .deleter = [](DLManagedTensor* self) { delete static_cast<Exported*>(self->manager_ctx); }};
  return &exported.release()->tensor;
}

}  // namespace weft::detail
