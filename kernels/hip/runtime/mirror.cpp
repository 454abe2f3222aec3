#include "kernels/hip/runtime/mirror.hpp"

#include <algorithm>
#include <vector>

namespace weft::detail::hip {
namespace {

class DeviceCopies final : public Mirror {
 public:
  static DeviceCopies& of(Storage& storage) {
    if (storage.mirror.load() == nullptr) storage.mirror.store(new DeviceCopies(storage));
    return static_cast<DeviceCopies&>(*storage.mirror.load());
  }

  void bring_to_host(Intent intent) override {
    const auto lock = lock_runtime();
    if (!host_is_current_ && intent != Intent::overwrite) fetch(0, storage_.byte_count());
    host_is_current_ = true;
    if (intent != Intent::read) outdate_copies();
  }

  void peek(std::int64_t first, std::int64_t count) override {
    // Each read waits for the device, so a printer gets its few elements, and a loop gets them all.
    constexpr std::int64_t small_bytes = 64 << 10;
    constexpr int most_peeks = 2048;
    const auto lock = lock_runtime();
    if (host_is_current_) return;
    if (storage_.byte_count() <= small_bytes || ++peeks_ > most_peeks)
      return bring_to_host(Intent::read);
    fetch(first, count);
  }

  bool copy_on_device(std::int64_t first, Storage& to) override {
    const auto lock = lock_runtime();
    if (host_is_current_ || to.is_lent()) return false;
    Gpu& gpu = *newest().gpu;
    std::byte* const from = newest().block.get() + first;
    gpu.copy(of(to).bring_to(gpu, Intent::overwrite), from, to.byte_count());
    of(to).note_written(gpu);
    return true;
  }

  std::byte* bring_to(Gpu& gpu, Intent intent) {
    Copy& copy = copy_on(gpu);
    // Whoever has the pointer may have written since.
    if (storage_.is_lent()) bring_to_host(Intent::write);
    if (!copy.is_current && intent != Intent::overwrite) {
      bring_to_host(Intent::read);
      gpu.upload(copy.block.get(), host(), storage_.byte_count());
      copy.is_current = true;
    }
    return copy.block.get();
  }

  void note_written(Gpu& gpu) {
    outdate_copies();
    copy_on(gpu).is_current = true;
    host_is_current_ = false;
    peeks_ = 0;
    if (storage_.is_lent()) bring_to_host(Intent::read);
  }

  void note_spoilt() {
    if (host_is_current_) outdate_copies();
  }

 private:
  struct Copy {
    Gpu* gpu;
    Block block;
    bool is_current;
  };

  explicit DeviceCopies(Storage& storage) : storage_(storage) {}

  std::byte* host() const { return static_cast<std::byte*>(storage_.memory.base); }
  Copy& newest() { return *std::ranges::find(copies_, true, &Copy::is_current); }

  Copy& copy_on(Gpu& gpu) {
    const auto known = std::ranges::find(copies_, &gpu, &Copy::gpu);
    if (known != copies_.end()) return *known;
    copies_.push_back({&gpu, gpu.allocate(storage_.byte_count()), false});
    return copies_.back();
  }

  void fetch(std::int64_t first, std::int64_t count) {
    newest().gpu->download(host() + first, newest().block.get() + first, count);
  }

  void outdate_copies() {
    for (Copy& copy : copies_) copy.is_current = false;
  }

  Storage& storage_;
  std::vector<Copy> copies_;
  /// If not, one of the copies is.
  bool host_is_current_ = true;
  int peeks_ = 0;
};

}  // namespace

std::byte* bring_to_gpu(Storage& storage, Gpu& gpu, Intent intent) {
  const auto lock = lock_runtime();
  return DeviceCopies::of(storage).bring_to(gpu, intent);
}

void note_written(Storage& storage, Gpu& gpu) {
  const auto lock = lock_runtime();
  DeviceCopies::of(storage).note_written(gpu);
}

void note_spoilt(Storage& storage) {
  const auto lock = lock_runtime();
  DeviceCopies::of(storage).note_spoilt();
}

}  // namespace weft::detail::hip
