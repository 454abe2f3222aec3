// A plan that is ready to run on a GPU.
#pragma once
#include "dsl/run/executable.hpp"
#include "kernels/hip/runtime/buffers.hpp"
#include "kernels/hip/runtime/host_checks.hpp"
#include "kernels/hip/runtime/inner_calls.hpp"

#include <cstddef>
#include <map>
#include <memory>
#include <vector>

namespace weft::detail::hip {

class Execution final : public Executable {
 public:
  /// A fused plan gets the kernels that are really launched, and a sweep for each launch. Another
  /// keeps its kernels, and has a sweep for each.
  Execution(Plan plan, Gpu& gpu);

  /// Doesn't wait, unless it is observed or the user holds a pointer to a result.
  void run(const Arguments& arguments, SweepObserver* observer) override;
  void repeat(std::span<const Memory> arguments, std::int64_t count) override;
  Memory host_memory(int buffer) const override {
    return buffers_.copy_to_host(buffer, host_copies_[buffer]);
  }
  std::string describe(std::size_t sweep) const override;
  std::string source(std::size_t sweep) const override;
  const Executable* body_of(std::size_t sweep) const override;
  std::int64_t held_bytes() const override;

 private:
  struct Ready {
    calls::Handle function;
    std::vector<std::uint64_t> values;
    /// Holds the values, if there are too many to pass.
    Block table;
    void* table_address;
    bool table_is_stale;
    std::vector<void*> pointers;
    std::unique_ptr<GpuCall> call;
  };

  void issue_tickets();
  void find_sweeps();
  void run_in_steps(const Arguments& arguments, SweepObserver& observer);
  /// Forgets the graphs, if any has changed.
  void bind_arguments();
  void launch(std::size_t first, std::size_t end);
  void give_launches();
  void expect_checks() { verdicts_.expect(checks_->empty() ? nullptr : checks_); }

  Gpu& gpu_;
  Verdicts& verdicts_;
  bool has_calls_ = plan_.has_calls();
  SharedChecks checks_;
  HostChecks host_checks_;
  Schedule schedule_;
  Module module_;
  DeviceBuffers buffers_;
  Owned loaded_;
  std::shared_ptr<Sequence> sequence_ =
      std::make_shared<Sequence>(gpu_, module_.launches.size(), has_calls_);
  std::vector<Ready> ready_;

  /// Each sweep's first launch, and then the end of the last sweep.
  std::vector<std::size_t> starts_;
  mutable std::map<int, std::vector<std::byte>> host_copies_;
};

}  // namespace weft::detail::hip
