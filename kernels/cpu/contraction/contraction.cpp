// Plans a contraction, and shares it out between threads.
#include "kernels/cpu/contraction/contraction.hpp"
#include <weft/core/error.hpp>
#include "dsl/core/numbers.hpp"
#include "kernels/cpu/contraction/blocks.hpp"
#include "kernels/cpu/threads/tasks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace weft::detail::cpu {
namespace {

/// One of `parts` nearly equal shares of whole units. It may be empty.
Interval share(std::int64_t extent, std::int64_t unit, std::int64_t part, std::int64_t parts) {
  if (parts == 1) return {0, extent};
  const auto edge = [&](std::int64_t i) {
    return i == parts ? extent : std::min(extent, (extent * i / parts + unit / 2) / unit * unit);
  };
  return {edge(part), edge(part + 1)};
}

/// The cheaper way round.
std::pair<Geometry, Method> choose_blocks(const ContractionProblem& problem, const TileShape& tile,
                                          bool screens) {
  Geometry straight(problem, false), swapped(problem, true);
  const Method first = choose_method(straight, tile, screens);
  const Method second = choose_method(swapped, tile, screens);
  const bool swaps = second.cycles < first.cycles;
  return {std::move(swaps ? swapped : straight), swaps ? second : first};
}

template <class T>
class BlockedContraction final : public Contraction {
 public:
  BlockedContraction(const ContractionProblem& problem, BlockLoops<T> loops, const TileShape& tile,
                     int threads)
      : tile_(tile),
        loops_(std::move(loops)),
        accumulates_(problem.accumulates),
        threads_(useful_threads(method().cycles, threads)),
        shares_panels_(!loops_.screens() && shares_panels(geometry(), method(), tile, threads_)),
        partial_rows_(geometry().c_m.points(), geometry().c_n.points()),
        partial_columns_(geometry().c_n.points(), 1) {}

  std::size_t workspace_bytes() const override {
    const std::int64_t parts = shares_panels_        ? column_blocks(geometry().c_n.points())
                               : method().slices > 1 ? geometry().c_batch.points() * method().slices
                                                     : 0;
    return loops_.scratch_bytes() + divide_up(parts, threads_) * part_bytes();
  }

  std::int64_t table_bytes() const override {
    const Geometry& g = geometry();
    std::int64_t bytes = 0;
    for (const Walk* walk : {&g.a_m, &g.c_m, &g.b_n, &g.c_n, &g.a_k, &g.b_k})
      bytes += walk->table_bytes();
    return bytes;
  }

  std::optional<std::pair<std::int64_t, std::int64_t>> block_extents() const override {
    const std::int64_t rows = method().block_rows, columns = method().block_columns;
    return geometry().swapped ? std::pair(columns, rows) : std::pair(rows, columns);
  }

  void run(const void* a, const void* b, void* c, const ContractionCounts& counts,
           const Workspace& workspace, const Epilogue& epilogue) const override {
    Call call{static_cast<const T*>(a),
              static_cast<const T*>(b),
              static_cast<T*>(c),
              counts,
              workspace,
              epilogue,
              1,
              {}};
    if (geometry().swapped) {
      std::swap(call.a, call.b);
      std::swap(call.counts.m, call.counts.n);
    }
    if (method().slices > 1)
      call.slices = std::min(method().slices, divide_up(counts.k, slice_unit));
    const double cycles = threads_ == 1 ? 0 : cycles_for(counts);
    const int threads = threads_ == 1 ? 1 : useful_threads(cycles, threads_);
    if (threads > 1 && shares_panels_) return run_on_shared_panels(call, threads);
    if (threads > 1) return run_in_team(call, threads, cycles);
    Scratch<T> scratch{workspace.base};
    multiply(call, {0, counts.batch * call.slices}, 0, scratch);
    if (method().slices > 1) join(call, 0, {0, counts.batch * call.counts.m});
  }

  std::string describe() const override {
    return fmt::format("{}{}, {}", cpu::describe(method(), tile_, geometry().swapped),
                       shares_panels_ ? ", shares panels" : "", counted(threads_, "thread"));
  }

 private:
  struct Call {
    const T *a, *b;
    T* c;
    ContractionCounts counts;
    Workspace workspace;
    Epilogue epilogue;
    std::int64_t slices;
    Grid grid;

    std::byte* scratch(std::int64_t thread) const {
      return workspace.base + thread * workspace.stride;
    }
  };

  /// Slices start on a cache line.
  static constexpr std::int64_t slice_unit = 16;

  const Geometry& geometry() const { return loops_.geometry(); }
  const Method& method() const { return loops_.method(); }

  double cycles_for(const ContractionCounts& counts) const {
    const Geometry& g = geometry();
    return method().cycles * counts.batch * counts.m * counts.n * counts.k /
           (1.0 * g.c_batch.points() * g.c_m.points() * g.c_n.points() * g.a_k.points());
  }

  std::int64_t column_blocks(std::int64_t n) const { return divide_up(n, method().block_columns); }
  std::int64_t block_elements() const { return method().block_columns * method().block_depth; }

  /// A part is a slice's partial result, or the shared panels of a block of columns.
  std::int64_t part_bytes() const {
    const std::int64_t count = shares_panels_ ? method().held_blocks * block_elements()
                                              : partial_rows_.points() * partial_columns_.points();
    return round_up(count * sizeof(T), 64);
  }

  /// Parts are dealt round the workspaces of all the threads that were planned for.
  T* part(const Call& call, std::int64_t number) const {
    return reinterpret_cast<T*>(call.scratch(number % threads_) + loops_.scratch_bytes() +
                                number / threads_ * part_bytes());
  }

  void run_on_shared_panels(const Call& call, int threads) const {
    const Geometry& g = geometry();
    const ContractionCounts& counts = call.counts;
    const std::int64_t blocks = column_blocks(counts.n);
    // Calls `work(thread, block, number)` so many times for each block of columns.
    const auto share_blocks = [&](std::int64_t each, auto work) {
      share_out(blocks * each, 1, threads, [&](int thread, std::int64_t begin, std::int64_t end) {
        for (std::int64_t task = begin; task < end; ++task) work(thread, task / each, task % each);
      });
    };
    const auto piece = [](std::int64_t number, std::int64_t size, std::int64_t extent) {
      return Interval{number * size, std::min((number + 1) * size, extent)};
    };
    const std::int64_t width = method().block_columns, depth = method().block_depth;
    share_blocks(
        divide_up(counts.k, depth), [&](int thread, std::int64_t block, std::int64_t pass) {
          loops_.pack_b(call.b, piece(block, width, counts.n), piece(pass, depth, counts.k),
                        part(call, block) + pass * block_elements(), call.scratch(thread));
        });
    constexpr std::int64_t tasks_for_each = 8;
    const std::int64_t heights =
        std::min(divide_up(tasks_for_each * threads, blocks), divide_up(counts.m, rows_per_fetch));
    share_blocks(heights, [&](int thread, std::int64_t block, std::int64_t height) {
      Scratch<T> scratch{.base = call.scratch(thread), .shared_panels = part(call, block)};
      loops_.multiply(call.a, call.b, {call.c, g.c_m, g.c_n, accumulates_},
                      share(counts.m, tile_rows, height, heights), piece(block, width, counts.n),
                      {0, counts.k}, scratch, {call.epilogue, thread, g.swapped, 0});
    });
  }

  void run_in_team(Call call, int threads, double cycles) const {
    call.grid = choose_grid(method(), tile_, call.counts, threads, cycles);
    const std::int64_t tasks = call.counts.batch * call.slices * call.grid.rows * call.grid.columns;
    const auto gulp = static_cast<std::int64_t>(1 + tasks * cycles_per_task / 2 / cycles);
    // Each thread has its own copy of this, so what it has packed lasts from task to task.
    const auto work = [this, call, scratch = Scratch<T>{}](int thread, std::int64_t begin,
                                                           std::int64_t end) mutable {
      scratch.base = call.scratch(thread);
      multiply(call, {begin, end}, thread, scratch);
    };
    share_out(tasks, gulp, threads, work);
    if (method().slices == 1) return;
    const std::int64_t rows = call.counts.batch * call.counts.m;
    share_out(rows, divide_up(rows, threads), threads,
              [&](int thread, std::int64_t begin, std::int64_t end) {
                join(call, thread, {begin, end});
              });
  }

  void multiply(const Call& call, Interval tasks, int thread, Scratch<T>& scratch) const {
    const Geometry& g = geometry();
    const ContractionCounts& counts = call.counts;
    const Grid grid = call.grid;
    const std::int64_t parts = grid.rows * grid.columns;
    for (std::int64_t task = tasks.begin; task < tasks.end; ++task) {
      std::int64_t product = task;
      Interval m{0, counts.m}, n{0, counts.n};
      if (parts > 1) {
        product = task / parts;
        m = share(counts.m, method().dots ? dot_rows : tile_rows, task % grid.rows, grid.rows);
        n = share(counts.n, method().dots ? 1 : tile_.columns, task % parts / grid.rows,
                  grid.columns);
        if (m.begin == m.end) continue;
      }
      const std::int64_t batch = call.slices == 1 ? product : product / call.slices;
      const T *a = call.a + g.a_batch.offset(batch), *b = call.b + g.b_batch.offset(batch);
      if (method().slices == 1) {
        loops_.multiply(a, b, {call.c + g.c_batch.offset(batch), g.c_m, g.c_n, accumulates_}, m, n,
                        {0, counts.k}, scratch, {call.epilogue, thread, g.swapped, batch});
      } else {
        const std::int64_t units = divide_up(counts.k, slice_unit);
        const Interval k = share(units, 1, product % call.slices, call.slices);
        loops_.multiply(a, b, {part(call, product), partial_rows_, partial_columns_, false}, m, n,
                        {k.begin * slice_unit, std::min(k.end * slice_unit, counts.k)}, scratch,
                        {Epilogue{}, thread, g.swapped, batch});
      }
    }
  }

  /// Folds the slices as a tree into the first, and that into c.
  void join(const Call& call, int thread, Interval mine) const {
    const Geometry& g = geometry();
    const ContractionCounts& counts = call.counts;
    std::byte* const scratch = call.scratch(thread);
    const std::int64_t stride = partial_columns_.points();

    for (std::int64_t next = mine.begin; next < mine.end;) {
      const std::int64_t batch = next / counts.m, row = next % counts.m;
      const std::int64_t rows = std::min({method().block_rows, counts.m - row, mine.end - next});
      const auto rows_of = [&](std::int64_t slice) {
        return part(call, batch * call.slices + slice) + row * stride;
      };
      const std::int64_t together = counts.n == stride ? rows : 1;
      for (std::int64_t gap = 1; gap < call.slices; gap *= 2) {
        for (std::int64_t slice = 0; slice + gap < call.slices; slice += 2 * gap) {
          for (std::int64_t at = 0; at < rows * stride; at += together * stride) {
            const void* const operands[] = {rows_of(slice) + at, rows_of(slice + gap) + at};
            loops_.fold()(operands, rows_of(slice) + at, together * counts.n);
          }
        }
      }
      const Destination<T> c{call.c + g.c_batch.offset(batch), g.c_m, g.c_n, accumulates_};
      for (std::int64_t column = 0; column < counts.n; column += method().block_columns) {
        const Interval m{row, row + rows};
        const Interval n{column, std::min(column + method().block_columns, counts.n)};
        loops_.merge(rows_of(0) + column, stride, c, m, n, scratch);
        Finisher{call.epilogue, thread, g.swapped, batch}(m, n);
      }
      next += rows;
    }
  }

  TileShape tile_;
  BlockLoops<T> loops_;
  bool accumulates_;
  int threads_;
  bool shares_panels_;
  Walk partial_rows_, partial_columns_;
};

template <class T>
std::unique_ptr<Contraction> plan_with(const TypedMatrixKernels<T>& kernels,
                                       const ContractionProblem& problem,
                                       const InstructionSet& instructions, int threads) {
  const TileShape tile{sizeof(T), kernels.lanes, kernels.tile_columns};
  const auto ring_for = [&](bool swapped) -> const SemiringKernels<T>& {
    if (!problem.words) return kernels.semirings[static_cast<int>(problem.semiring)];
    const auto [a, b] = *problem.words;
    return *(swapped ? kernels.find_words(b, a) : kernels.find_words(a, b));
  };
  auto [geometry, method] = choose_blocks(problem, tile, ring_for(false).screen != nullptr);
  const SemiringKernels<T>& ring = ring_for(geometry.swapped);
  if (auto in_lanes = plan_in_lanes(problem, kernels, threads, method.cycles)) return in_lanes;
  return std::make_unique<BlockedContraction<T>>(
      problem,
      BlockLoops<T>(std::move(geometry), method, problem.semiring, kernels, ring, instructions),
      tile, threads);
}

}  // namespace

std::unique_ptr<Contraction> Contraction::plan(const ContractionProblem& problem,
                                               const InstructionSet& instructions, int threads) {
  if (problem.weights) return plan_with_weights(problem, instructions, threads);
  const MatrixKernels& kernels = *instructions.matrix;
  switch (problem.type) {
    case Type::f32: return plan_with(kernels.f32, problem, instructions, threads);
    case Type::f64: return plan_with(kernels.f64, problem, instructions, threads);
    case Type::i32:
    case Type::u32: return plan_with(kernels.u32, problem, instructions, threads);
    case Type::i64:
    case Type::u64: return plan_with(kernels.u64, problem, instructions, threads);
    case Type::c32:
    case Type::c64: return plan_in_reals(problem, instructions, threads);
    default: throw Error("no contraction kernel sums in " + std::string(facts(problem.type).name));
  }
}

}  // namespace weft::detail::cpu
