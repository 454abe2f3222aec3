#include "dsl/core/numbers.hpp"
#include "kernels/cpu/execute/executors.hpp"

#include <fmt/format.h>

namespace weft::detail::cpu {
namespace {

class Pointwise final : public Executor {
 public:
  Pointwise(const Plan& plan, Kernel kernel, int threads) {
    const std::vector<Access*> accesses = kernel.accesses();
    rearrange_axes(kernel.space, accesses, stride_order(kernel.stores[0].target));
    auto [tiling, transposes] = choose_tiling(kernel.space, accesses);
    tiling.capacity = tile_capacity(kernel.formula);
    std::tie(rows_, columns_) =
        shape_tiles(plan, {kernel.formula, kernel.stores}, kernel.space, tiling, transposes);
    grid_ = TileGrid(kernel.space, all_axes(kernel.space), tiling, rows_, columns_);
    tiling.next_axis = grid_.axis_between_whole_tiles();
    program_.emplace(plan, TileJob{kernel.formula, kernel.stores}, tiling);

    streams_ = std::ranges::any_of(kernel.stores, [&](const Store& store) {
      return plan.buffers[store.target.buffer].bypasses_cache;
    });
    const auto shares_bytes = [&](const Store& store) {
      return is_nibble(plan.buffers[store.target.buffer].type);
    };
    if (std::ranges::none_of(kernel.stores, shares_bytes))
      threads_ = threads_for(point_count(kernel.space), kernel.formula.size() + 1, threads);
  }

  void run(const CallFrame& frame) override {
    grid_.prepare(frame);
    program_->prepare(frame);
    grid_.share(threads_, [&](int thread, const Tile& tile) {
      program_->run(frame, frame.scratch(thread), tile);
    });
  }

  std::size_t scratch_bytes() const override { return program_->scratch_bytes(); }

  std::string describe() const override {
    return fmt::format("pointwise in tiles of {}×{} on {}{}; {}", rows_, columns_,
                       counted(threads_, "thread"), streams_ ? ", storing past the caches" : "",
                       program_->describe());
  }

 private:
  std::int64_t rows_ = 1, columns_ = 1;
  TileGrid grid_;
  std::optional<TileProgram> program_;
  int threads_ = 1;
  bool streams_ = false;
};

}  // namespace

std::unique_ptr<Executor> make_pointwise(const Plan& plan, Kernel kernel, int threads) {
  if (std::unique_ptr<Executor> copy = make_copy(plan, kernel, threads)) return copy;
  keep_narrow(plan, kernel);
  return std::make_unique<Pointwise>(plan, std::move(kernel), threads);
}

}  // namespace weft::detail::cpu
