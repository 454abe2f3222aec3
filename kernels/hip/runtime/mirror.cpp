#include "kernels/hip/runtime/mirror.hpp"
#include "kernels/hip/runtime/landing.hpp"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

namespace weft::detail::hip {
namespace {

/// The runtime's lock guards it.
std::uint64_t last_version = 0;

class DeviceCopies final : public Mirror {
 public:
  static DeviceCopies& of(Storage& storage) {
    if (storage.mirror.load() == nullptr) storage.mirror.store(new DeviceCopies(storage));
    return static_cast<DeviceCopies&>(*storage.mirror.load());
  }

  void bring_to_host(Intent intent) override {
    const auto lock = lock_runtime();
    if (!host_is_current_ && intent != Intent::overwrite)
      fetch(0, storage_.byte_count()).verdicts().report();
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
    fetch(first, count).verdicts().report();
  }

  bool copy_on_device(std::int64_t first, Storage& to) override {
    const auto lock = lock_runtime();
    if (host_is_current_ || to.is_lent()) return false;
    Gpu& gpu = *newest().gpu;
    // Or the copy would pass for a result that was never computed.
    if (newest().last_write.may_be_skipped) gpu.settle_verdicts();
    // By way of the host, a parameter can be read and saved though its GPU is full.
    if (!of(to).finds_room_on(gpu)) return false;
    std::byte* const from = newest().block.get() + first;
    gpu.copy(of(to).bring_to(gpu, Intent::overwrite), from, to.byte_count());
    of(to).note_written(gpu, {});
    return true;
  }

  std::byte* bring_to(Gpu& gpu, Intent intent) {
    Copy& copy = copy_on(gpu);
    // Whoever has the pointer may have written since.
    if (storage_.is_lent()) bring_to_host(Intent::write);
    if (!copy.is_current && intent != Intent::overwrite) {
      bring_to_host(Intent::read);
      upload(copy);
    }
    return copy.block.get();
  }

  void note_written(Gpu& gpu, const LastWrite& write) {
    outdate_copies();
    copy_on(gpu).last_write = write;
    copy_on(gpu).is_current = true;
    host_is_current_ = false;
    peeks_ = 0;
    if (!storage_.is_lent()) return;
    fetch(0, storage_.byte_count());
    host_is_current_ = true;
  }

  LastWrite last_write(const Gpu& gpu) const {
    const auto copy = std::ranges::find(copies_, &gpu, &Copy::gpu);
    return copy != copies_.end() && copy->is_current ? copy->last_write : LastWrite();
  }

  void note_spoilt() {
    for (Copy& copy : copies_) copy.last_write = {};
    if (host_is_current_) outdate_copies();
  }

  std::optional<std::uint64_t> version_on_host() {
    if (!host_is_current_) return std::nullopt;
    return storage_.is_lent() ? ++last_version : version_;
  }

 private:
  struct Copy {
    Gpu* gpu;
    Block block;
    bool is_current = false;
    std::int64_t uploads = 0;
    std::unique_ptr<Landing> landing{};
    LastWrite last_write{};
  };

  explicit DeviceCopies(Storage& storage) : storage_(storage) {}

  std::byte* host() const { return static_cast<std::byte*>(storage_.memory.base); }
  Copy& newest() { return *std::ranges::find(copies_, true, &Copy::is_current); }

  Copy& copy_on(Gpu& gpu) {
    const auto known = std::ranges::find(copies_, &gpu, &Copy::gpu);
    if (known != copies_.end()) return *known;
    copies_.push_back({&gpu, gpu.pool().allocate(storage_.byte_count())});
    return copies_.back();
  }

  bool finds_room_on(Gpu& gpu) {
    if (std::ranges::count(copies_, &gpu, &Copy::gpu) > 0) return true;
    Block block = gpu.pool().allocate_if_room(storage_.byte_count());
    if (!block) return false;
    copies_.push_back({&gpu, std::move(block)});
    return true;
  }

  void upload(Copy& copy) {
    // What is sent a second time is taken to be an input, and to come again.
    if (++copy.uploads == 2) copy.landing = Landing::make(*copy.gpu, storage_.byte_count());
    if (copy.landing) {
      copy.landing->upload(copy.block.get(), host());
    } else {
      copy.gpu->upload(copy.block.get(), host(), storage_.byte_count());
    }
    copy.is_current = true;
    copy.last_write = {};
  }

  /// Gives the GPU that it has waited for.
  Gpu& fetch(std::int64_t first, std::int64_t count) {
    Copy& copy = newest();
    copy.gpu->download(host() + first, copy.block.get() + first, count);
    return *copy.gpu;
  }

  void outdate_copies() {
    for (Copy& copy : copies_) copy.is_current = false;
    version_ = ++last_version;
  }

  Storage& storage_;
  std::vector<Copy> copies_;
  /// If not, one of the copies is.
  bool host_is_current_ = true;
  std::uint64_t version_ = ++last_version;
  int peeks_ = 0;
};

}  // namespace

std::byte* bring_to_gpu(Storage& storage, Gpu& gpu, Intent intent) {
  const auto lock = lock_runtime();
  return DeviceCopies::of(storage).bring_to(gpu, intent);
}

void note_written(Storage& storage, Gpu& gpu, const LastWrite& write) {
  const auto lock = lock_runtime();
  DeviceCopies::of(storage).note_written(gpu, write);
}

LastWrite last_write(Storage& storage, const Gpu& gpu) {
  const auto lock = lock_runtime();
  return DeviceCopies::of(storage).last_write(gpu);
}

void note_spoilt(Storage& storage) {
  const auto lock = lock_runtime();
  DeviceCopies::of(storage).note_spoilt();
}

std::optional<std::uint64_t> version_on_host(Storage& storage) {
  const auto lock = lock_runtime();
  return DeviceCopies::of(storage).version_on_host();
}

}  // namespace weft::detail::hip
