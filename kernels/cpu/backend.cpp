#include "kernels/cpu/backend.hpp"
#include <weft/run/cores.hpp>
#include "dsl/core/fail.hpp"
#include "dsl/core/numbers.hpp"
#include "dsl/ir/product.hpp"
#include "kernels/cpu/execute/executors.hpp"

#include <algorithm>

namespace weft::detail::cpu {
namespace {

/// Counting the cores takes a system call, which a small statement would notice and never repay.
bool could_use_threads(const Kernel& kernel) {
  if (const kind::Call* call = kernel.call()) {
    return call->loop
               ? std::ranges::any_of(call->loop->plan->kernels, could_use_threads)
               : threads_for(point_count(kernel.space) * call->library->operations(), 1, 2) > 1;
  }
  // A thin product spends about this many steps on each point.
  constexpr int product_steps = 8;
  const int steps = kernel.head && is_matrix_product(*kernel.head) ? product_steps
                    : kernel.head                                  ? kernel.head->formula.size() + 1
                                                                   : 1;
  return threads_for(point_count(kernel.space), steps + kernel.formula.size(), 2) > 1;
}

/// This changes no result, so it can follow the processor. On Zen 3, 16 MB were stored 1.4 times
/// as fast through the last cache as past it. On Zen 5 and Sapphire Rapids that cache lost.
Caches with_streaming_size(Caches caches) {
#ifdef __x86_64__
  if (__builtin_cpu_is("amd") && !__builtin_cpu_supports("avx512f"))
    caches.least_streamed_bytes = 3 * caches.shared_bytes / 4;
#endif
  return caches;
}

class CpuExecutable final : public HostExecutable {
 public:
  CpuExecutable(Plan plan, int chosen_threads, Workspace workspace)
      : HostExecutable(std::move(plan), std::move(workspace)),
        follows_cores_(chosen_threads == 0 &&
                       std::ranges::any_of(plan_.kernels, could_use_threads)),
        streams_(std::ranges::any_of(plan_.buffers, &Buffer::bypasses_cache)),
        threads_(follows_cores_ ? default_threads() : std::max(chosen_threads, 1)) {
    Executors kernels, checks;
    for (const Sweep& sweep : sweeps_) {
      kernels.push_back(sweep.region != nullptr
                            ? make_region(plan_, *sweep.region, threads_)
                            : make_executor(plan_, plan_.kernels[sweep.first], threads_));
    }
    for (const Check& check : plan_.checks)
      checks.push_back(make_check(plan_, check.statement, threads_));
    take_executors(std::move(kernels), std::move(checks), threads_);
  }

  void run(const Arguments& arguments, SweepObserver* observer) override {
    HostExecutable::run(arguments, observer);
    if (streams_) publish_streamed_stores();
  }

  void repeat(std::span<const Memory> arguments, std::int64_t count) override {
    HostExecutable::repeat(arguments, count);
    if (streams_) publish_streamed_stores();
  }

  bool is_outdated() const override { return follows_cores_ && threads_ != default_threads(); }

 private:
  bool follows_cores_, streams_;
  int threads_;
};

class CpuBackend final : public Backend {
 public:
  /// Those of a recent server core. They are fixed, since the caches decide where sums are cut, and
  /// a result mustn't change with the core that a thread lands on.
  const Machine& machine() const override {
    constexpr Caches caches{.own_bytes = 1 << 20, .shared_bytes = 32 << 20};
    constexpr Blocking blocking{
        .least_bytes = caches.own_bytes,
        // Three or four values of this size leave most of a core's cache to what all blocks read.
        .block_bytes = caches.own_bytes / 16,
        // The blocks of several cores, with several values each, must stay in the last cache.
        .largest_block_bytes = caches.shared_bytes / 8,
        // A backward pass has two such matrices, beside the keys and values.
        .matrix_bytes = 3 * caches.own_bytes / 8,
        .least_blocks = 8,
        .quick_bytes = 0,
        .busy_blocks = 64,
        // A multiple of a tile's rows and of a cache line.
        .product_rows = 48,
        .least_product_bytes = caches.shared_bytes / 2};
    static const Machine cores{.blocking = blocking,
                               .multiplies_words = multiplies_words,
                               .moves_arguments = true,
                               .most_boxes = 64,
                               .caches = with_streaming_size(caches)};
    return cores;
  }

  std::unique_ptr<Executable> compile(Plan plan, Device device,
                                      Workspace workspace) const override {
    if (device.threads() < 0) fail("a device can't have {} threads", device.threads());
    return std::make_unique<CpuExecutable>(std::move(plan), device.threads(), std::move(workspace));
  }

  DeviceList devices() const override {
    return {{{Device::cpu(),
              fmt::format("{}, {}", counted(default_threads(), "thread"), cpu_instruction_set())}}};
  }
};

}  // namespace

const Backend& backend() {
  static constexpr CpuBackend only;
  return only;
}

}  // namespace weft::detail::cpu

std::string_view weft::cpu_instruction_set() { return detail::cpu::instruction_set().name; }
