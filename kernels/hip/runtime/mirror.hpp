// Keeps a storage's memory on the host and its copies on GPUs in step, copying as late as it can.
#pragma once
#include "dsl/core/storage.hpp"
#include "kernels/hip/runtime/sequence.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

namespace weft::detail::hip {

/// The address of a current copy on this GPU. It stays the same until the storage grows.
std::byte* bring_to_gpu(Storage& storage, Gpu& gpu, Intent intent);

/// A copy has its values after so many launches of a sequence. Without one, it has them after all
/// that the GPU has been given.
struct LastWrite {
  std::weak_ptr<Sequence> sequence;
  std::size_t launches = 0;
  /// A check whose verdict wasn't known may have stopped those launches.
  bool may_be_skipped = false;
};

/// Makes that copy the only current one, once the work that writes it has been given.
void note_written(Storage& storage, Gpu& gpu, const LastWrite& write = {});
LastWrite last_write(Storage& storage, const Gpu& gpu);
/// Work that failed may have written to a copy. The host's values stand, if it has them.
void note_spoilt(Storage& storage);

/// A number that no other values of any storage have had. There is none if a GPU has newer ones.
std::optional<std::uint64_t> version_on_host(Storage& storage);

}  // namespace weft::detail::hip
