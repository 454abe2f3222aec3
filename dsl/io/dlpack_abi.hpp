// DLPack's declarations, with the versioned tensor of 1.0 where the system's header is older.
#pragma once
#include <dlpack/dlpack.h>

#include <cstdint>

#ifndef DLPACK_MAJOR_VERSION
/// Every major version keeps the fields up to `flags` where they are.
struct DLManagedTensorVersioned {
  struct {
    std::uint32_t major, minor;
  } version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned* self);
  std::uint64_t flags;
  DLTensor dl_tensor;
};
#endif

namespace weft::detail::io {

inline constexpr std::uint32_t dlpack_major_version = 1;
inline constexpr std::uint64_t dlpack_read_only = 1;

}  // namespace weft::detail::io
