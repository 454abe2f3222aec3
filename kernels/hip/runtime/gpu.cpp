#include "kernels/hip/runtime/gpu.hpp"
#include "dsl/core/fail.hpp"
#include "kernels/hip/runtime/compiler.hpp"

#include <fmt/ranges.h>

#include <atomic>
#include <cstdlib>
#include <utility>
#include <vector>

namespace weft::detail::hip {
namespace {

/// Past this many, the modules that no routine holds are unloaded.
constexpr std::size_t most_modules = 512;

std::atomic<bool> has_begun_to_exit = false;

}  // namespace

std::unique_lock<std::recursive_mutex> lock_runtime() {
  static auto* const mutex = new std::recursive_mutex;
  return std::unique_lock(*mutex);
}

bool is_exiting() { return has_begun_to_exit; }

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
  const Entered entered(*this);
  driver_(calls::create_stream, &stream_, calls::non_blocking_stream);
  // This runs before the driver's own destructors, and they before those of the user's globals.
  std::atexit([] { has_begun_to_exit = true; });
}

Gpu::Entered::Entered(const Gpu& gpu)
    : gpu_(gpu), outer_context_(gpu.context_), outer_device_(gpu.hardware_.handle) {
  if (gpu.context_ != nullptr) {
    gpu.driver_(calls::current_context, &outer_context_);
    if (outer_context_ != gpu.context_) gpu.driver_(calls::set_context, gpu.context_);
  } else {
    gpu.driver_(calls::current_device, &outer_device_);
    if (outer_device_ != gpu.hardware_.handle) gpu.driver_(calls::set_device, gpu.hardware_.handle);
  }
}

Gpu::Entered::~Entered() {
  clean_up([&] {
    if (outer_context_ != gpu_.context_) gpu_.driver_(calls::set_context, outer_context_);
    if (outer_device_ != gpu_.hardware_.handle) gpu_.driver_(calls::set_device, outer_device_);
  });
}

void Gpu::synchronise() {
  const Entered entered(*this);
  driver_(calls::synchronise, stream_);
  staged_bytes_ = 0;
}

Owned Gpu::own(calls::Handle handle, const Call<calls::Handle>& destroy) {
  return {handle, [this, destroy](calls::Handle done) {
            clean_up([&] {
              const Entered entered(*this);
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
  const Entered entered(*this);
  if (modules_.size() >= most_modules)
    std::erase_if(modules_, [](const auto& entry) { return entry.second.use_count() == 1; });
  calls::Handle handle = nullptr;
  driver_.check(calls::load_module, attempt_with_room(calls::load_module, &handle, image->data()));
  // HIP may read the image as late as a kernel's first launch.
  using Loaded = std::pair<std::shared_ptr<std::string>, Owned>;
  const auto loaded = std::make_shared<Loaded>(image, own(handle, calls::unload_module));
  return modules_.try_emplace(source, loaded, handle).first->second;
}

calls::Handle Gpu::function(const Owned& module, const std::string& name) {
  const Entered entered(*this);
  calls::Handle found = nullptr;
  // Since CUDA 12.2, this is when a kernel's code is loaded.
  driver_.check(calls::get_function,
                attempt_with_room(calls::get_function, &found, module.get(), name.c_str()));
  return found;
}

void Gpu::launch(calls::Handle function, unsigned blocks, void** arguments) {
  const Entered entered(*this);
  // A kernel's first launch allocates its threads' stacks.
  driver_.check(calls::launch,
                attempt_with_room(calls::launch, function, blocks, 1, 1, block_threads, 1, 1, 0,
                                  stream_, arguments, nullptr));
}

Owned Gpu::record(const std::function<void()>& launches) {
  const Entered entered(*this);
  calls::Handle graph = nullptr, ready = nullptr;
  const auto destroy = [&](calls::Handle made) { driver_.attempt(calls::destroy_graph, made); };
  driver_(calls::begin_capture, stream_, calls::capture_this_thread);
  try {
    is_recording_ = true;
    launches();
    is_recording_ = false;
  } catch (...) {
    is_recording_ = false;
    // Or the stream would record all later work, and do none.
    if (driver_.attempt(calls::end_capture, stream_, &graph) == 0) destroy(graph);
    throw;
  }
  driver_(calls::end_capture, stream_, &graph);
  const std::unique_ptr<void, decltype(destroy)> owner(graph, destroy);
  driver_.check(calls::instantiate, attempt_with_room(calls::instantiate, &ready, graph, 0));
  return own(ready, calls::destroy_replay);
}

void Gpu::replay(const Owned& graph) {
  const Entered entered(*this);
  driver_(calls::replay, graph.get(), stream_);
}

}  // namespace weft::detail::hip
