// A region whose block is held in registers. In its text, s0, s1… are the sheets.
#include "kernels/hip/plan/sheets.hpp"
#include "dsl/ir/product.hpp"
#include "kernels/hip/emit/operands.hpp"
#include "kernels/hip/emit/region_loops.hpp"
#include "kernels/hip/runtime/gpu.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace weft::detail::hip {
namespace {

class SheetWriter {
 public:
  SheetWriter(Writer& writer, const Bundle& bundle)
      : writer_(writer),
        region_(*bundle.region),
        block_(*bundle.held),
        loops_(writer, bundle),
        rows_(block_.tasks[0].outer),
        columns_(rows_ + 1) {}

  Needs write() {
    if (block_.has_fragments()) {
      writer_.line("using Layout = FragmentLayout<{}>;", fragment_rows);
    } else {
      writer_.line("using Layout = TeamLayout<{}, {}, {}>;", block_.team, block_.width,
                   region_.rows.block);
    }
    writer_.line("u32 thread = threadIdx.x;");
    needs_.tiles = std::min(loops_.tasks(), most_blocks);
    loops_.for_each_task(needs_.tiles, [&] {
      declare_sheets(Stage::each_task);
      for (const Task& ending : block_.endings) start_sum(ending);
      loops_.for_each_row_block([&] {
        declare_sheets(Stage::before_columns);
        write_stage(Stage::before_columns);
        write_columns();
        write_stage(Stage::after_columns);
      });
      for (const Task& ending : block_.endings) write_ending(ending);
    });
    // Two blocks leave a thread 128 registers, and the compiler adds about as many as sheets take.
    constexpr std::int64_t most_for_two_blocks = 56;
    needs_.blocks_at_once =
        block_.registers <= most_for_two_blocks && !block_.has_fragments() ? 2 : 1;
    needs_.method = fmt::format("{}, in registers: {}", describe(region_), describe_work());
    return needs_;
  }

 private:
  /// The operand of one or more products that all rows share.
  struct Panel {
    const Task* task;
    Operand operand;
  };

  std::string describe_work() const {
    if (block_.has_fragments()) return fmt::format("{}", fmt::join(products_, ", "));
    return fmt::format("teams of {}{}", block_.team, in_vectors({columns_, block_.width}));
  }

  const Sheet* sheet_of(const Access& access) const {
    const auto found = std::ranges::find(block_.sheets, access.buffer, &Sheet::buffer);
    return found != block_.sheets.end() ? &*found : nullptr;
  }
  std::string name_of(const Access& access) const {
    return fmt::format("s{}", sheet_of(access) - block_.sheets.data());
  }
  /// Empty for what is in memory.
  std::string element_of(const Access& access, Lanes lanes) const {
    const Sheet* const sheet = sheet_of(access);
    if (sheet == nullptr) return {};
    return fmt::format("{}[slot][{}]", name_of(access),
                       sheet->columns == 1 ? "0"
                       : lanes.width == 1  ? "item"
                                           : "item + lane");
  }

  void declare_sheets(Stage scope) {
    for (const Sheet& sheet : block_.sheets) {
      if (sheet.scope != scope) continue;
      writer_.line("{} {}[Layout::slots][{}] = {{}};",
                   type_name(writer_.buffers[sheet.buffer].type), name_of({sheet.buffer}),
                   sheet.columns == 1 ? "1" : fmt::format("Layout::items<{}>", sheet.columns));
    }
  }

  void write_stage(Stage stage) {
    for (const Task& task : block_.tasks) {
      if (task.stage != stage) continue;
      writer_.task = &task;
      if (is_held_product(task)) {
        write_product(task);
      } else if (task.kernel.head) {
        writer_.block("", [&] { write_fold(*task.kernel.head); });
      } else {
        write_stores(task.kernel);
      }
    }
  }

  // Loops over a sheet.

  Lanes lanes() const {
    const SpaceAxis columns = writer_.space()[columns_];
    const bool has_vectors = columns.extent % block_.width == 0 && columns.length == no_buffer;
    return has_vectors && block_.width > 1 ? Lanes{columns_, block_.width} : Lanes();
  }

  void for_each_row(const std::function<void()>& body) {
    writer_.block("WEFT_UNROLL for (int slot = 0; slot < Layout::slots; ++slot)", [&] {
      writer_.line("const I x{} = Layout::row(thread, slot);", rows_);
      body();
    });
  }

  /// Or once, if there are no columns. `continue` leaves either.
  void for_each_vector(const std::function<void()>& body) {
    const std::int64_t columns = writer_.space()[columns_].extent;
    writer_.block(
        fmt::format("WEFT_UNROLL for (int item = 0; item < {}; item += {})",
                    columns == 1 ? "1" : fmt::format("Layout::items<{}>", columns), lanes().width),
        [&] {
          if (columns > 1) writer_.line("const I x{} = Layout::column(thread, item);", columns_);
          body();
        });
  }

  void skip_padded_columns() {
    const std::int64_t columns = writer_.space()[columns_].extent;
    if (columns > 1 && columns % block_.granule() != 0)
      writer_.line("if (x{} >= {}) continue;", columns_, columns);
  }

  void skip_what_is_outside() {
    const SpaceAxis rows = writer_.space()[rows_];
    const std::int64_t step = block_.has_fragments() ? fragment_rows : block_threads / block_.team;
    if (rows.extent % step != 0) writer_.line("if (x{} >= {}) continue;", rows_, rows.extent);
    skip_padded_columns();
    write_test(writer_, "continue", is_any);
  }

  Evaluation evaluation_of(const Formula& formula) const {
    return {.formula = formula,
            .lanes = lanes(),
            .held = [this](const Access& access) { return element_of(access, lanes()); },
            .holds_stores = true};
  }

  void write_stores(const Kernel& kernel) {
    // Every thread of a row has such a value, and may have read the old one. The first stores it.
    const bool is_one_for_row =
        kernel.space[columns_].extent == 1 && sheet_of(kernel.first_target()) == nullptr;
    if (is_one_for_row && sheet_of(kernel.formula[0].access)->is_loaded)
      writer_.line("__syncthreads();");
    for_each_row([&] {
      for_each_vector([&] {
        skip_what_is_outside();
        if (is_one_for_row) writer_.line("if ((threadIdx.x & Layout::sharers) != 0) continue;");
        Evaluation evaluation = evaluation_of(kernel.formula);
        evaluation.stores = kernel.stores;
        write_formula(writer_, evaluation);
      });
    });
  }

  // Folds.

  void need_exchange_of(std::int64_t bytes) {
    needs_.shared_bytes = std::max(needs_.shared_bytes, block_threads * bytes);
  }

  void write_fold(const Write& head) {
    const Carried carried = write_carried(writer_);
    Evaluation evaluation = evaluation_of(head.formula);
    for (const Store& part : head.parts()) evaluation.roots.push_back(part.value);
    const bool keeps_columns = sheet_of(head.target)->columns > 1;
    const std::string total = keeps_columns ? element_of(head.target, lanes()) : "total";
    for_each_row([&] {
      if (!keeps_columns) writer_.line("{} total = {};", carried.type, carried.neutral);
      for_each_vector([&] {
        skip_what_is_outside();
        write_formula(writer_, evaluation,
                      [&] { writer_.line("{0} = fold({0}, {1});", total, carried.element); });
      });
      if (!keeps_columns) finish_row(head, carried);
    });
  }

  void finish_row(const Write& head, const Carried& carried) {
    if (writer_.space()[columns_].extent > 1) {
      writer_.line("total = fold_threads<Layout::sharers>(total, fold, shared);");
      if (block_.team > narrowest_wave) need_exchange_of(carried.bytes);
    }
    const SmallVector<Store, 1> parts = head.parts();
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const std::string held = element_of(parts[i].target, {});
      std::string value = parts.size() > 1 ? fmt::format("total.part{}", i) : "total";
      if (parts.size() == 1 && !head.clears()) value = fmt::format("fold({}, total)", held);
      writer_.line("{} = {};", held, writer_.encoded(parts[i].target.buffer, value));
    }
  }

  void start_sum(const Task& ending) {
    writer_.task = &ending;
    writer_.line("fill_sheet({}, {});", name_of(ending.kernel.head->formula[0].access),
                 neutral_in(writer_));
  }

  void write_ending(const Task& ending) {
    writer_.task = &ending;
    writer_.block("", [&] {
      const Carried carried = write_carried(writer_);
      need_exchange_of(lanes().width * carried.bytes);
      for_each_vector([&] {
        writer_.line("auto totals = fold_rows<Layout, {}>({}, item, fold, shared);", lanes().width,
                     name_of(ending.kernel.head->formula[0].access));
        skip_padded_columns();
        write_test(writer_, "continue", is_any);
        writer_.line("if ((threadIdx.x{}) != 0) continue;",
                     writer_.space()[columns_].extent > 1 ? " & ~Layout::sharers" : "");
        write_finish_of_vector(writer_, lanes());
      });
    });
  }

  // Products.

  Operand shared_operand(const Task& task) {
    const Write& head = *task.kernel.head;
    const int step = head.formula[head.value].operands[1 - held_factor(task)];
    return {.step = step,
            .batch = {rows_ - 1},
            .rows = {columns_},
            .depth = {columns_ + 1},
            .foreign = set_of({rows_}),
            .tile = static_cast<int>(round_up(task.kernel.space[columns_].extent, fragment_side)),
            .type = head.formula[step].stored,
            .prepare = [this] { loops_.write_column_extent(); }};
  }

  /// The keys are the rows of one product's panel, and the depth of another's.
  std::string panel_for(const Task& task) const {
    const Access& own = factor_of(*task.kernel.head, 1 - held_factor(task)).access;
    for (const Panel& panel : panels_) {
      Space space = panel.task->kernel.space;
      Access access = panel.task->kernel.head->formula[panel.operand.step].access;
      for (const char* view : {"", ".turned()"}) {
        if (space == task.kernel.space && access == own)
          return fmt::format("panels.panel{}{}", &panel - panels_.data(), view);
        std::swap(space[columns_], space[columns_ + 1]);
        std::swap(access.strides[columns_], access.strides[columns_ + 1]);
      }
    }
    return {};
  }

  /// Declares `Panels`, and a function and a feed for each. Gives the calls that start them.
  std::vector<std::string> write_feeds() {
    std::vector<std::string> fields, starts;
    std::int64_t bytes = 0;
    for (const Task& task : block_.tasks) {
      if (!is_held_product(task) || !panel_for(task).empty()) continue;
      writer_.task = &task;
      const std::size_t number = panels_.size();
      const Operand& operand = panels_.emplace_back(Panel{&task, shared_operand(task)}).operand;
      const Fetch fetch = write_fetch(writer_, fmt::format("fetch{}", number), operand);
      const std::int64_t terms = task.kernel.space.back().extent,
                         depth = round_up(terms, fragment_side);
      const std::string panel = fmt::format("Panel<{}, {}, {}, {}>", fetch.element, operand.tile,
                                            depth, fetch.along_depth);
      writer_.line("Feed<{}, {}, {}, {}> feed{};", fetch.element, fetch.side, panel, terms, number);
      fields.push_back(fmt::format("{} panel{};", panel, number));
      starts.push_back(
          fmt::format("feed{0}.start(to.panel{0}, block, U(0), U(0), {1}{{}}, fetch{0}, {2});",
                      number, fetch.element, fetch.any));
      bytes += operand.tile * depth * size_of(operand.type);
    }
    writer_.line("struct Panels {{ {} }};", fmt::join(fields, " "));
    needs_.shared_bytes = std::max(needs_.shared_bytes, 2 * bytes);
    return starts;
  }

  void write_columns() {
    const auto write_block = [&] {
      if (block_.has_fragments() && block_.tasks[0].has_fast_precision)
        writer_.line("using rough::exp_f32, rough::max_f32;");
      if (block_.has_fragments()) writer_.line("pin(thread);");
      loops_.write_column_extent();
      declare_sheets(Stage::each_block);
      write_stage(Stage::each_block);
    };
    if (!block_.has_fragments()) return write_block();
    const std::vector<std::string> starts = write_feeds();
    const auto write_starts = [&] {
      for (const std::string& start : starts) writer_.line("{}", start);
    };
    const auto write_landings = [&] {
      for (std::size_t at = 0; at < starts.size(); ++at)
        writer_.line("feed{0}.land(to.panel{0});", at);
    };
    writer_.block("const auto start = [&](U block, Panels& to)", write_starts, ";");
    writer_.block("const auto land = [&](Panels& to)", write_landings, ";");
    const auto [first, end] = loops_.column_blocks();
    writer_.block(
        fmt::format("pipeline<2, Panels>(shared, {}, {}, start, land, [&](I x{}, Panels& panels)",
                    first, end, rows_ - 1),
        write_block, ");");
    // Or the places of the first loads would be kept through the loop, for the last stores.
    writer_.line("thread = pinned_thread();");
  }

  void write_product(const Task& task) {
    const Write& head = *task.kernel.head;
    const Step &held = factor_of(head, held_factor(task)),
               &shared = factor_of(head, 1 - held_factor(task));
    const bool wants_matrices =
        held.stored == shared.stored && (is_half(held.stored) || task.has_fast_precision);
    const SpaceAxis depth = task.kernel.space.back();
    if (head.clears()) writer_.line("fill_sheet({}, 0.0f);", name_of(head.target));
    writer_.line("multiply_sheet<Layout, {}>({}, {}, {}, I({}));", wants_matrices,
                 name_of(head.target), name_of(held.access), panel_for(task),
                 loops_.extent_of(depth));
    products_.push_back(fmt::format("{}×{}×{}{}", region_.rows.block,
                                    task.kernel.space[columns_].extent, depth.extent,
                                    wants_matrices ? " for matrix instructions" : ""));
  }

  Writer& writer_;
  const Region& region_;
  const HeldBlock& block_;
  RegionLoops loops_;
  /// The numbers of those axes. That of the blocks of columns is just before them.
  int rows_, columns_;
  std::vector<Panel> panels_;
  std::vector<std::string> products_;
  Needs needs_;
};

}  // namespace

Needs write_held_region(Writer& writer, const Bundle& bundle) {
  return SheetWriter(writer, bundle).write();
}

}  // namespace weft::detail::hip
