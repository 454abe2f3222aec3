#include <weft/array/create.hpp>
#include <weft/io/dlpack.hpp>
#include "dsl/core/file_errors.hpp"
#include "dsl/graph/node.hpp"
#include "dsl/io/conversion.hpp"
#include "dsl/io/dlpack_abi.hpp"
#include "dsl/io/payload.hpp"
#include "dsl/io/type_codes.hpp"

#include <memory>

namespace weft::detail {
namespace {

struct CallDeleter {
  template <class Managed>
  void operator()(Managed* tensor) const {
    if (tensor->deleter != nullptr) tensor->deleter(tensor);
  }
};
template <class Managed>
using OwnedTensor = std::unique_ptr<Managed, CallDeleter>;

template <class Managed>
struct Imported final : Counted {
  explicit Imported(OwnedTensor<Managed> owned) : tensor(std::move(owned)) {}
  OwnedTensor<Managed> tensor;
};

template <class Managed>
struct Exported {
  NodeRef array;
  std::vector<std::int64_t> extents, strides;
  Managed tensor{};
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

NodeRef borrow(const DLTensor& tensor, Ref<Counted> owner) {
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
  return borrowed_array(type, data, shape, strides, std::move(owner));
}

bool is_flagged_read_only(const DLManagedTensor& /*tensor*/) { return false; }

bool is_flagged_read_only(const DLManagedTensorVersioned& tensor) {
  if (tensor.version.major != io::dlpack_major_version) {
    fail("the tensor is of DLPack {}.{}; ask its library for one of version {}",
         tensor.version.major, tensor.version.minor, io::dlpack_major_version);
  }
  return (tensor.flags & io::dlpack_read_only) != 0;
}

template <class Managed>
NodeRef import_tensor(Managed* tensor, Type type, Where where) {
  OwnedTensor<Managed> owned(tensor);
  return naming("from_dlpack", where, [&] {
    if (!owned) fail("the tensor is a null pointer");
    const bool is_const = is_flagged_read_only(*tensor);
    const NodeRef array =
        borrow(tensor->dl_tensor, Ref<Counted>::adopt(new Imported<Managed>(std::move(owned))));
    return io::converted(is_const ? read_only(array) : array, type);
  });
}

template <class Managed>
Managed* export_tensor(const NodeRef& array) {
  const Node& node = node_in(array);
  const std::uint8_t code = naming("to_dlpack", [&] { return io::dlpack_code(node.type); });
  const Strides& strides = node.value.strides;
  auto exported = std::make_unique<Exported<Managed>>();
  exported->array = array;
  exported->extents = io::extents_of(node.value.shape);
  exported->strides.assign(strides.begin(), strides.end());
  Managed& tensor = exported->tensor;
  tensor.dl_tensor = {.data = lend_first_element(array),
                      .device = {kDLCPU, 0},
                      .ndim = node.value.shape.rank(),
                      .dtype = {code, static_cast<std::uint8_t>(facts(node.type).bits), 1},
                      .shape = exported->extents.data(),
                      .strides = exported->strides.data(),
                      .byte_offset = 0};
  tensor.deleter = [](Managed* self) { delete static_cast<Exported<Managed>*>(self->manager_ctx); };
  tensor.manager_ctx = exported.release();
  return &tensor;
}

}  // namespace

NodeRef import_dlpack(DLManagedTensor* tensor, Type type, Where where) {
  return import_tensor(tensor, type, where);
}

NodeRef import_dlpack(DLManagedTensorVersioned* tensor, Type type, Where where) {
  return import_tensor(tensor, type, where);
}

DLManagedTensor* export_dlpack(const NodeRef& array) {
  const Stored& stored = node_in(array).value;
  return export_tensor<DLManagedTensor>(stored.storage->read_only ? array_node(packed_copy(stored))
                                                                  : array);
}

DLManagedTensorVersioned* export_versioned_dlpack(const NodeRef& array) {
  auto* tensor = export_tensor<DLManagedTensorVersioned>(array);
  // Version 1.1 added the codes of 8-bit floats.
  const bool is_byte_float = array->type == Type::f8e4m3 || array->type == Type::f8e5m2;
  tensor->version = {io::dlpack_major_version, is_byte_float ? 1U : 0U};
  tensor->flags = array->value.storage->read_only ? io::dlpack_read_only : 0;
  return tensor;
}

}  // namespace weft::detail
