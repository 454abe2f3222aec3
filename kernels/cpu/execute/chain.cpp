// Runs a chain: each thread takes whole blocks through all of its kernels.
#include <weft/internal/cpu/executors.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

namespace weft::detail {
namespace {

class ChainExecutor final : public Executor {
 public:
  ChainExecutor(const Plan& plan, const Chain& chain, int threads)
      : plan_(plan), chain_(chain), lanes_(threads) {
    // Executors keep state for a call, so each thread has its own.
    for (Lane& lane : lanes_) {
      lane.memory.resize(plan.buffers.size());
      for (std::size_t i = 0; i < chain.links.size(); ++i) {
        lane.kernels.push_back(make_cpu_executor(plan, plan.kernels[chain.first + i], 1));
        scratch_bytes_ =
            std::max(scratch_bytes_, (lane.kernels.back()->scratch_bytes() + 63) / 64 * 64);
      }
    }
    place_block_values();
  }

  void run(const CallFrame& frame) override {
    cpu::share_out(chain_.blocks, static_cast<int>(lanes_.size()),
                   [&](int thread, std::int64_t begin, std::int64_t end) {
                     Lane& lane = lanes_[thread];
                     for (const auto& [buffer, place] : places_)
                       lane.memory[buffer] = {frame.scratch(thread) + place,
                                              plan_.buffers[buffer].quantisation};
                     for (std::int64_t block = begin; block < end; ++block) {
                       for (std::size_t i = 0; i < chain_.links.size(); ++i) {
                         move_to_block(chain_.links[i], block, frame, lane);
                         lane.kernels[i]->run({lane.memory.data(), frame.scratch(thread), 0});
                       }
                     }
                   });
  }

  std::size_t scratch_bytes() const override { return scratch_bytes_; }

  std::string describe() const override {
    std::vector<std::string> parts;
    for (const auto& kernel : lanes_[0].kernels) parts.push_back(kernel->describe());
    return fmt::format("{} blocks on {} thread{}, and in each:\n      {}", chain_.blocks,
                       lanes_.size(), lanes_.size() == 1 ? "" : "s", fmt::join(parts, "\n      "));
  }

 private:
  struct Lane {
    std::vector<std::unique_ptr<Executor>> kernels;
    std::vector<Memory> memory;
  };

  /// A value takes over the room of one of its size that is no longer needed.
  void place_block_values() {
    std::map<int, std::size_t> last_link;
    for (std::size_t i = 0; i < chain_.links.size(); ++i) {
      for (const ChainLink::Shift& shift : chain_.links[i].shifts) last_link[shift.buffer] = i;
    }
    const auto room = [&](int buffer) {
      return (bytes_for(plan_.buffers[buffer].type, plan_.buffers[buffer].size) / 64 + 1) * 64;
    };
    std::multimap<std::int64_t, std::size_t> free;
    for (std::size_t i = 0; i < chain_.links.size(); ++i) {
      for (const ChainLink::Shift& shift : chain_.links[i].shifts) {
        if (!plan_.buffers[shift.buffer].is_per_block || places_.contains(shift.buffer)) continue;
        const auto gap = free.extract(room(shift.buffer));
        places_[shift.buffer] =
            gap ? gap.mapped() : std::exchange(scratch_bytes_, scratch_bytes_ + room(shift.buffer));
      }
      for (const auto& [buffer, place] : places_) {
        if (last_link[buffer] == i) free.emplace(room(buffer), place);
      }
    }
  }

  void move_to_block(const ChainLink& link, std::int64_t block, const CallFrame& frame,
                     Lane& lane) const {
    for (const ChainLink::Shift& shift : link.shifts) {
      const Buffer& buffer = plan_.buffers[shift.buffer];
      if (buffer.is_per_block) continue;
      std::int64_t offset = 0, rest = block;
      for (std::size_t i = link.digits.size(); i-- > 0; rest /= link.digits[i])
        offset += rest % link.digits[i] * shift.steps[i];
      const Memory& whole = frame.memory[shift.buffer];
      lane.memory[shift.buffer] = {
          static_cast<std::byte*>(whole.base) + offset * size_of(buffer.type), whole.quantisation};
    }
  }

  const Plan& plan_;
  const Chain& chain_;
  std::vector<Lane> lanes_;
  /// Where each value that exists only within a block lies in a thread's scratch.
  std::map<int, std::size_t> places_;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Executor> make_cpu_chain(const Plan& plan, const Chain& chain, int threads) {
  return std::make_unique<ChainExecutor>(plan, chain, threads);
}

}  // namespace weft::detail
