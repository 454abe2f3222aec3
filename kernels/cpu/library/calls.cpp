// Shares the points of a library call out between threads.
#include "dsl/core/numbers.hpp"
#include "dsl/core/rounding.hpp"
#include "kernels/cpu/execute/executors.hpp"
#include "kernels/cpu/library/worker.hpp"

#include <fmt/format.h>

#include <mutex>

namespace weft::detail::cpu {
namespace {

std::unique_ptr<Worker> make_worker(const LibraryCall& call, Type type, std::int64_t points) {
  using enum Builtin;
  switch (call.function) {
    case ascending:
    case descending: return make_sorter(call, type);
    case cholesky:
    case lu:
    case solve_lower:
    case solve_factored:
    case solve_transposed: return make_solver(call, type);
    case qr:
    case eigh:
    case svd: return make_factoriser(call, type);
    case fft:
    case ifft:
    case rfft:
    case irfft: break;
  }
  return make_transformer(call, type, points);
}

/// Solves for one vector at each point of an axis, all by one matrix, become one solve for many
/// columns. Only solves have two operands.
void gather_right_sides(const Write& head, LibraryCall& call, Space& space) {
  const std::vector<const Access*> accesses = call_accesses(head);
  if (accesses.size() < 3) return;
  for (std::size_t axis = space.size(); axis-- > 0 && call.blocks[0].columns == 1;) {
    if (accesses[1]->strides[axis] != 0 || space[axis].length != no_buffer) continue;
    for (const int side : {0, 2}) {
      call.blocks[side].columns = space[axis].extent;
      call.blocks[side].across = accesses[side]->strides[axis];
    }
    space[axis].extent = 1;
  }
}

class LibraryExecutor final : public Executor {
 public:
  LibraryExecutor(const Plan& plan, const Kernel& kernel, int threads)
      : call_(*kernel.call()->library), space_(kernel.space), extents_(space_.size()) {
    gather_right_sides(*kernel.head, call_, space_);
    for (const Access* access : call_accesses(*kernel.head)) {
      Access& bytes = accesses_.emplace_back(*access);
      const std::int64_t size = size_of(plan.buffers[access->buffer].type);
      bytes.offset = (bytes.offset + call_.blocks[accesses_.size() - 1].first) * size;
      for (std::int64_t& stride : bytes.strides) stride *= size;
    }
    const auto points = static_cast<std::int64_t>(point_count(space_));
    worker_ = make_worker(call_, plan.buffers[accesses_[1].buffer].type, points);
    threads_ = threads_for(static_cast<double>(points) * call_.operations(), 1, threads);
    const std::int64_t groups = divide_up(points, worker_->group());
    // A few large matrices keep more threads busy if each is shared.
    const bool is_shared_inside = call_.operations() >= least_shared_operations &&
                                  call_.blocks[1].rows > 1 && groups < 2 * threads_;
    teams_ = worker_->may_share_points() && !is_shared_inside
                 ? static_cast<int>(std::min<std::int64_t>(threads_, groups))
                 : 1;
    room_bytes_ = static_cast<std::int64_t>(in_cache_lines(worker_->room_bytes()));
    room_ = make_ref<Storage>(Type::u8, room_bytes_ * teams_);
  }

  void run(const CallFrame& frame) override {
    std::int64_t points = 1;
    for (std::size_t axis = 0; axis < space_.size(); ++axis)
      points *= extents_[axis] = frame.extent(space_[axis]);
    first_failure_ = points;
    const std::int64_t group = worker_->group();
    share_out(divide_up(points, group), teams_,
              [&](int thread, std::int64_t begin, std::int64_t end) {
                run_points(frame, thread, begin * group, std::min(end * group, points));
              });
    if (first_failure_ == points) return;
    Point point;
    seek(first_failure_, point);
    call_.complaint(std::span(point).first(space_.size()));
  }

  std::int64_t held_bytes() const override {
    return Executor::held_bytes() + worker_->held_bytes() + room_->byte_count();
  }
  std::string describe() const override {
    return fmt::format("{} on {}", worker_->describe(),
                       counted(call_.blocks[1].rows > 1 ? threads_ : teams_, "thread"));
  }

 private:
  using Point = std::array<std::int64_t, max_loop_depth>;
  /// A factorisation of 256×256.
  static constexpr double least_shared_operations = 5e6;

  void seek(std::int64_t number, Point& point) const {
    for (std::size_t axis = space_.size(); axis-- > 0; number /= extents_[axis])
      point[axis] = number % extents_[axis];
  }

  void run_points(const CallFrame& frame, int thread, std::int64_t begin, std::int64_t end) {
    std::array<Starts, longest_group> starts;
    Point point;
    for (seek(begin, point); begin < end; begin += worker_->group()) {
      const std::span group = std::span(starts).first(std::min(worker_->group(), end - begin));
      for (Starts& each : group) {
        for (std::size_t at = 0; at < accesses_.size(); ++at) {
          each[at] = static_cast<std::byte*>(frame.memory[accesses_[at].buffer].base) +
                     accesses_[at].at(point.data());
        }
        advance(point.data(), extents_);
      }
      if (worker_->apply(group, room_->bytes() + thread * room_bytes_, teams_ > 1 ? 1 : threads_))
        continue;
      const std::lock_guard lock(failure_mutex_);
      first_failure_ = std::min(first_failure_, begin);
      return;
    }
  }

  LibraryCall call_;
  Space space_;
  std::vector<std::int64_t> extents_;
  /// In bytes, and to the first element of each block.
  std::vector<Access> accesses_;
  std::unique_ptr<Worker> worker_;
  /// All of them, and those that take points of their own.
  int threads_, teams_;
  std::int64_t room_bytes_;
  Ref<Storage> room_;
  std::mutex failure_mutex_;
  std::int64_t first_failure_ = 0;
};

}  // namespace

std::unique_ptr<Executor> make_library_call(const Plan& plan, const Kernel& kernel, int threads) {
  return std::make_unique<LibraryExecutor>(plan, kernel, threads);
}

}  // namespace weft::detail::cpu
