// DLPack: arrays shared with other libraries, without a copy.
#pragma once
#include <weft/array/array.hpp>

#include <source_location>

/// Defined in <dlpack/dlpack.h>, which only code that looks inside one needs.
struct DLManagedTensor;

namespace weft {
namespace detail {

NodeRef import_dlpack(DLManagedTensor* tensor, Type type);
DLManagedTensor* export_dlpack(const NodeRef& array);

}  // namespace detail

/// Shares the tensor's memory if its type is `T`, and converts otherwise. Takes over the tensor,
/// even when it throws: the deleter runs when the last array that uses the memory is gone.
template <Element T = float>
Array<T> from_dlpack(DLManagedTensor* tensor) {
  return Array<T>(detail::Wrap{detail::import_dlpack(tensor, detail::type_of<T>)});
}

/// Shares the array's memory, and keeps it alive until the receiver calls the deleter.
template <ArrayLike X>
[[nodiscard]] DLManagedTensor* to_dlpack(
    const X& array, std::source_location where = std::source_location::current()) {
  return detail::export_dlpack(node_of(Array<typename X::value_type>(array, where)));
}

}  // namespace weft
