// The host runs ahead, so the backward pass is still in the kernels' stream when it is told to sum.
// Each load follows only the launch that last wrote its sources:
//
//   kernels:  forward, layer 2 | layer 1     | layer 0     |                      | deliver, update
//   aside:                     | pack, sum 2 | pack, sum 1 | pack, sum 0, verdict |
#include "kernels/hip/runtime/team.hpp"
#include "kernels/hip/plan/schedule.hpp"
#include "kernels/hip/runtime/communicator.hpp"
#include "kernels/hip/runtime/mirror.hpp"

#include <algorithm>
#include <map>
#include <optional>

namespace weft::detail::hip {
namespace {

class GpuTeam final : public Team {
 public:
  GpuTeam(Gpu& gpu, const Peers& peers) : gpu_(gpu), peers_(peers) {
    if (peers.size > 1) communicator_.emplace(gpu, peers);
  }

  void sum(std::span<const Load> loads, const Routine& deliver) override {
    const Gpu::Entered entered(gpu_);
    if (communicator_) {
      const Event end_of_kernels = gpu_.stream().mark();
      gpu_.work_aside([&] { sum_aside(loads, end_of_kernels); });
    } else {
      for (const Load& load : loads) (*load.pack)();
    }
    deliver();
    delivered_ = gpu_.stream().mark();
  }

 private:
  void sum_aside(std::span<const Load> loads, const Event& end_of_kernels) {
    gpu_.stream().follow(delivered_ ? delivered_ : end_of_kernels);
    for (const Load& load : loads) {
      follow_writers(load.sources, end_of_kernels);
      (*load.pack)();
      sum_parts(load.parts);
    }
    if (!has_any_open_verdict()) return;
    // A GPU that has met a bad index has packed nothing, so no rank may use these sums.
    gpu_.stream().follow(end_of_kernels);
    gpu_.verdicts().expect_from_other_ranks();
    communicator_->take_maximum(gpu_.verdicts().cells() +
                                VerdictCell::has_failed * sizeof(std::uint64_t));
  }

  bool has_any_open_verdict() const {
    const char own = gpu_.verdicts().are_open() ? 1 : 0;
    std::vector<char> all(peers_.size);
    peers_.gather(&own, all.data(), sizeof own);
    return std::ranges::count(all, 1) > 0;
  }

  void follow_writers(std::span<Storage* const> sources, const Event& end_of_kernels) {
    std::map<std::shared_ptr<Sequence>, std::size_t> needed;
    for (Storage* source : sources) {
      const LastWrite write = last_write(*source, gpu_);
      std::size_t& launches = needed[write.sequence.lock()];
      launches = std::max(launches, write.launches);
    }
    for (const auto& [sequence, launches] : needed) {
      const Event written = sequence ? sequence->event_after(launches) : nullptr;
      gpu_.stream().follow(written ? written : end_of_kernels);
    }
  }

  void sum_parts(std::span<Storage* const> parts) {
    std::vector<Communicator::Run> runs;
    for (Storage* part : parts) {
      const auto count = static_cast<std::size_t>(part->byte_count() / size_of(part->type));
      runs.push_back({bring_to_gpu(*part, gpu_, Intent::read), count, part->type});
    }
    communicator_->sum(runs);
    for (Storage* part : parts) note_written(*part, gpu_);
  }

  Gpu& gpu_;
  Peers peers_;
  /// A lone rank has none.
  std::optional<Communicator> communicator_;
  /// After the last work that reads the parts.
  Event delivered_;
};

class GpuCollectives final : public Collectives {
 public:
  Offer offer(Device device) const override {
    const Gpu& gpu = Gpu::at(device.index());
    // It is by this that NCCL tells GPUs apart.
    char address[64] = {};
    gpu.driver()(calls::bus_address, address, sizeof address - 1, gpu.hardware().handle);
    return {collective_library(gpu.hardware().target.vendor).title(), address};
  }

  std::unique_ptr<Team> join(Device device, const Peers& peers) const override {
    return std::make_unique<GpuTeam>(Gpu::at(device.index()), peers);
  }
};

}  // namespace

const Collectives& gpu_collectives() {
  static constexpr GpuCollectives only;
  return only;
}

}  // namespace weft::detail::hip
