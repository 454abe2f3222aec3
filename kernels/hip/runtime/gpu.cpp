#include <weft/internal/core/fail.hpp>
#include <weft/internal/gpu/compiler.hpp>
#include <weft/internal/gpu/gpu.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

namespace weft::detail::gpu {
namespace {

/// Copies go through pinned memory, since only those are sure to be asynchronous.
constexpr std::size_t staging_bytes = std::size_t{16} << 20U;
/// The pool keeps at most this part of the device's memory idle.
constexpr std::size_t idle_share = 4;
/// Past this many, the modules that no routine holds are unloaded.
constexpr std::size_t most_modules = 512;

/// For destructors, which can tell nobody. A broken device fails the next call too.
template <class Work>
bool succeeds(Work work) noexcept try {
  work();
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_runtime() {
  static auto* const mutex = new std::recursive_mutex;
  return std::unique_lock(*mutex);
}

Gpu& Gpu::at(int index) {
  const Inventory& found = inventory();
  if (found.gpus.empty()) fail("there is no GPU: {}", fmt::join(found.absences, "; "));
  if (index < 0 || index >= std::ssize(found.gpus))
    fail("there is no gpu:{}; the last is gpu:{}", index, found.gpus.size() - 1);
  const auto lock = lock_runtime();
  // Never destroyed: a driver may be gone before static destructors run.
  static auto& opened = *new std::vector<Gpu*>(found.gpus.size());
  if (opened[index] == nullptr) opened[index] = new Gpu(index, found.gpus[index]);
  return *opened[index];
}

Gpu::Gpu(int index, const Hardware& hardware)
    : index_(index), hardware_(hardware), driver_(Library::driver(hardware.target.vendor)) {
  if (hardware.target.vendor == Vendor::nvidia)
    driver_(calls::retain_context, &context_, hardware.handle);
  const auto lock = enter();
  driver_(calls::create_stream, &stream_, calls::non_blocking_stream);
  void* pinned = nullptr;
  driver_(calls::allocate_pinned, &pinned, staging_bytes, 0);
  staging_ = static_cast<std::byte*>(pinned);
}

std::unique_lock<std::recursive_mutex> Gpu::enter() {
  auto lock = lock_runtime();
  if (context_ != nullptr) {
    driver_(calls::set_context, context_);
  } else {
    driver_(calls::set_device, hardware_.handle);
  }
  return lock;
}

Block Gpu::allocate(std::size_t size) {
  // A 4-bit element is stored by way of its 32-bit word.
  const std::size_t room = std::max<std::size_t>((size + 3) / 4 * 4, 4);
  const auto lock = enter();
  if (const auto idle = pool_.find(room); idle != pool_.end()) {
    pooled_bytes_ -= room;
    return {pool_.extract(idle).mapped(), {this, room}};
  }
  void* address = nullptr;
  int status = driver_.attempt(calls::allocate, &address, room);
  if (status == calls::out_of_memory) {
    empty_pool();
    status = driver_.attempt(calls::allocate, &address, room);
  }
  if (status == calls::out_of_memory) {
    fail("out of memory on gpu:{}: can't allocate {} bytes of its {}", index_, size,
         hardware_.memory);
  }
  if (status != 0) driver_.fail_in(driver_.name_of(calls::allocate), status);
  return {static_cast<std::byte*>(address), {this, room}};
}

void BackToPool::operator()(std::byte* address) const {
  succeeds([&] {
    const auto lock = lock_runtime();
    gpu->pool_.emplace(size, address);
    gpu->pooled_bytes_ += size;
    if (gpu->pooled_bytes_ > gpu->hardware_.memory / idle_share) gpu->empty_pool();
  });
}

void Gpu::empty_pool() {
  const auto lock = enter();
  synchronise();
  pooled_bytes_ = 0;
  for (const auto& [size, address] : std::exchange(pool_, {})) driver_(calls::release, address);
}

std::byte* Gpu::stage(std::size_t size) {
  constexpr std::size_t alignment = 256;
  if (staged_bytes_ + size > staging_bytes) synchronise();
  const std::size_t end = (staged_bytes_ + size + alignment - 1) / alignment * alignment;
  return staging_ + std::exchange(staged_bytes_, end);
}

void Gpu::upload(std::byte* to, const std::byte* from, std::size_t size) {
  const auto lock = enter();
  // In parts, so that the device takes one while the host fills the next.
  for (std::size_t done = 0, part = 0; done < size; done += part) {
    part = std::min(size - done, staging_bytes / 8);
    driver_(calls::upload, to + done, std::memcpy(stage(part), from + done, part), part, stream_);
  }
}

void Gpu::download(std::byte* to, std::byte* from, std::size_t size) {
  const auto lock = enter();
  for (std::size_t done = 0, part = 0; done < size; done += part) {
    part = std::min(size - done, staging_bytes);
    std::byte* pinned = stage(part);
    driver_(calls::download, pinned, from + done, part, stream_);
    synchronise();
    std::memcpy(to + done, pinned, part);
  }
}

void Gpu::copy(std::byte* to, std::byte* from, std::size_t size) {
  const auto lock = enter();
  driver_(calls::copy, to, from, size, stream_);
}

void Gpu::synchronise() {
  const auto lock = enter();
  driver_(calls::synchronise, stream_);
  staged_bytes_ = 0;
}

Owned Gpu::own(calls::Handle handle, const Call<calls::Handle>& destroy) {
  return {handle, [this, destroy](calls::Handle done) {
            succeeds([&] {
              const auto lock = enter();
              driver_.attempt(calls::synchronise, stream_);
              driver_(destroy, done);
            });
          }};
}

Owned Gpu::load(const std::string& source) {
  {
    const auto lock = lock_runtime();
    if (const auto known = modules_.find(source); known != modules_.end()) return known->second;
  }
  // Unlocked, so that other threads can go on launching.
  const auto image = std::make_shared<std::string>(image_for(hardware_.target, source));
  const auto lock = enter();
  if (modules_.size() >= most_modules)
    std::erase_if(modules_, [](const auto& entry) { return entry.second.use_count() == 1; });
  calls::Handle handle = nullptr;
  driver_(calls::load_module, &handle, image->data());
  // HIP may read the image as late as a kernel's first launch.
  using Loaded = std::pair<std::shared_ptr<std::string>, Owned>;
  const auto loaded = std::make_shared<Loaded>(image, own(handle, calls::unload_module));
  return modules_.try_emplace(source, loaded, handle).first->second;
}

calls::Handle Gpu::function(const Owned& module, const std::string& name) {
  const auto lock = enter();
  calls::Handle found = nullptr;
  driver_(calls::get_function, &found, module.get(), name.c_str());
  return found;
}

void Gpu::launch(calls::Handle function, unsigned blocks, void** arguments) {
  const auto lock = enter();
  driver_(calls::launch, function, blocks, 1, 1, block_threads, 1, 1, 0, stream_, arguments,
          nullptr);
}

Owned Gpu::record(const std::function<void()>& launches) {
  const auto lock = enter();
  calls::Handle graph = nullptr, ready = nullptr;
  driver_(calls::begin_capture, stream_, calls::capture_this_thread);
  try {
    launches();
  } catch (const Error&) {
    if (driver_.attempt(calls::end_capture, stream_, &graph) == 0)
      driver_.attempt(calls::destroy_graph, graph);
    throw;
  }
  driver_(calls::end_capture, stream_, &graph);
  const int status = driver_.attempt(calls::instantiate, &ready, graph, 0);
  driver_(calls::destroy_graph, graph);
  if (status != 0) driver_.fail_in(driver_.name_of(calls::instantiate), status);
  return own(ready, calls::destroy_replay);
}

void Gpu::replay(const Owned& graph) {
  const auto lock = enter();
  driver_(calls::replay, graph.get(), stream_);
}

}  // namespace weft::detail::gpu
