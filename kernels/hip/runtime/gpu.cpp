#include "kernels/hip/runtime/gpu.hpp"
#include "dsl/core/fail.hpp"
#include "kernels/hip/plan/schedule.hpp"
#include "kernels/hip/runtime/arena.hpp"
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
/// Past this many, dropping a graph waits after all.
constexpr std::size_t most_retired_graphs = 256;

std::atomic<bool> has_begun_to_exit = false;

calls::Handle context_of(const Hardware& hardware) {
  calls::Handle context = nullptr;
  if (hardware.target.vendor == Vendor::nvidia)
    Library::driver(Vendor::nvidia)(calls::retain_context, &context, hardware.handle);
  return context;
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_runtime() {
  static auto* const mutex = new std::recursive_mutex;
  return std::unique_lock(*mutex);
}

bool is_exiting() { return has_begun_to_exit; }

Gpu& Gpu::at(int index) {
  const Inventory& found = inventory();
  if (found.gpus.empty()) {
    fail("there is no GPU: {}. Install the driver of this machine's GPU, or use the device cpu",
         fmt::join(found.absences, "; "));
  }
  if (index < 0 || index >= std::ssize(found.gpus))
    fail("there is no gpu:{}; the last is gpu:{}", index, found.gpus.size() - 1);
  const auto lock = lock_runtime();
  // Never destroyed: a driver may be gone before static destructors run.
  static auto& opened = *new std::vector<Gpu*>(found.gpus.size());
  if (opened[index] == nullptr) opened[index] = new Gpu(index, found.gpus[index]);
  return *opened[index];
}

Gpu::Gpu(int index, const Hardware& hardware)
    : index_(index),
      hardware_(hardware),
      driver_(Library::driver(hardware.target.vendor)),
      context_(context_of(hardware)) {
  const Entered entered(*this);
  const auto cells = [&] {
    return pool_.allocate(VerdictCell::count * sizeof(std::uint64_t)).release();
  };
  verdicts_.emplace(cells(), stream_,
                    ". The GPU has skipped every routine since, so correct the cause and repeat "
                    "those calls");
  verdicts_of_statements_.emplace(cells(), stream_, "");
  retired_.reserve(most_retired_graphs);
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

void Gpu::work_aside(const std::function<void()>& work) {
  const Entered entered(*this);
  const auto join = [&] { stream_.follow(stream_aside_.mark()); };
  is_aside_ = true;
  try {
    work();
  } catch (...) {
    is_aside_ = false;
    clean_up(join);
    throw;
  }
  is_aside_ = false;
  join();
}

void Gpu::follow_kernels() {
  if (is_aside_) stream_aside_.follow(stream_.mark());
}

void Gpu::upload(std::byte* to, const std::byte* from, std::size_t size) {
  const Entered entered(*this);
  stream().upload(to, from, size);
}

void Gpu::download(std::byte* to, std::byte* from, std::size_t size) {
  if (size == 0) return;
  const Entered entered(*this);
  stream_.download(to, from, size);
  destroy_retired();
  verdicts_->collect();
}

void Gpu::copy(std::byte* to, std::byte* from, std::size_t size) {
  const Entered entered(*this);
  stream().copy(to, from, size);
}

void Gpu::wait() {
  if (is_aside_) stream_aside_.wait();
  stream_.wait();
  destroy_retired();
}

void Gpu::synchronise() {
  const Entered entered(*this);
  wait();
  settle_verdicts();
}

void Gpu::settle_verdicts() {
  const Entered entered(*this);
  verdicts_->collect();
  verdicts_->report();
}

void Gpu::retire(calls::Handle graph) {
  const Entered entered(*this);
  if (retired_.size() == most_retired_graphs) wait();
  retired_.push_back(graph);
}

void Gpu::destroy_retired() {
  for (const calls::Handle graph : retired_) driver_.attempt(calls::destroy_replay, graph);
  retired_.clear();
}

void Gpu::require_room(const char* function, const std::function<int()>& attempt) {
  int status = attempt();
  if (status == calls::out_of_memory && !is_recording_) {
    Arena::take_back_resting(*this);
    pool_.empty();
    status = attempt();
  }
  if (status == calls::out_of_memory) pool_.fail_for_room(fmt::format("{} failed", function));
  driver_.check(function, status);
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
  call_with_room(calls::load_module, &handle, image->data());
  // It holds the image, which HIP may read as late as a kernel's first launch.
  const auto unload = [this, image](calls::Handle module) {
    clean_up([&] {
      const Entered again(*this);
      wait();
      driver_(calls::unload_module, module);
    });
  };
  return modules_.try_emplace(source, Owned(handle, unload)).first->second;
}

calls::Handle Gpu::function(const Owned& module, const std::string& name) {
  const Entered entered(*this);
  calls::Handle found = nullptr;
  // Since CUDA 12.2, this is when a kernel's code is loaded.
  call_with_room(calls::get_function, &found, module.get(), name.c_str());
  if (hardware_.target.vendor == Vendor::nvidia) reserve_stacks(found);
  return found;
}

void Gpu::reserve_stacks(calls::Handle function) {
  int needed = 0;
  std::size_t reserved = 0;
  driver_(calls::function_attribute, &needed, calls::stack_attribute, function);
  driver_(calls::get_limit, &reserved, calls::stack_limit);
  if (std::cmp_greater(needed, reserved))
    call_with_room(calls::set_limit, calls::stack_limit, needed);
}

void Gpu::launch(calls::Handle function, unsigned blocks, void** arguments) {
  const Entered entered(*this);
  call_with_room(calls::launch, function, blocks, 1, 1, block_threads, 1, 1, 0, stream().handle(),
                 arguments, nullptr);
}

Owned Gpu::record(const std::function<void()>& launches) {
  const Entered entered(*this);
  calls::Handle graph = nullptr, ready = nullptr;
  const auto destroy = [&](calls::Handle made) { driver_.attempt(calls::destroy_graph, made); };
  driver_(calls::begin_capture, stream().handle(), calls::capture_this_thread);
  try {
    is_recording_ = true;
    launches();
    is_recording_ = false;
  } catch (...) {
    is_recording_ = false;
    // Or the stream would record all later work, and do none.
    if (driver_.attempt(calls::end_capture, stream().handle(), &graph) == 0) destroy(graph);
    throw;
  }
  driver_(calls::end_capture, stream().handle(), &graph);
  const std::unique_ptr<void, decltype(destroy)> owner(graph, destroy);
  call_with_room(calls::instantiate, &ready, graph, 0);
  return {ready, [this](calls::Handle done) { clean_up([&] { retire(done); }); }};
}

void Gpu::replay(const Owned& graph) {
  const Entered entered(*this);
  driver_(calls::replay, graph.get(), stream().handle());
}

}  // namespace weft::detail::hip
