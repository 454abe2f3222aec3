// Contractions: each operand is fetched through its own index map, so none is copied first.
#include "kernels/hip/emit/operands.hpp"

#include <algorithm>

namespace weft::detail::hip {
namespace {

class ContractionWriter {
 public:
  explicit ContractionWriter(Writer& writer)
      : writer_(writer),
        head_(*writer.task->kernel.head),
        root_(head_.formula[head_.value]),
        product_(*tiles_for(*writer.task)),
        type_(type_name(root_.type)) {
    const Semiring semiring = head_.as<kind::Product>()->semiring;
    sums_products_ = semiring == Semiring::plus_times;
    const bool is_tropical =
        !sums_products_ && semiring != Semiring::other && is_inexact(root_.type);
    const std::int64_t panel_depth = panel_row_bytes / size_of(root_.type);
    const bool skips = count(product_.depth) % panel_depth != 0 || has_gaps_along(std::nullopt);
    may_pad_with_zeros_ = sums_products_ || !skips;
    is_masked_ = !may_pad_with_zeros_ && !is_tropical;
  }

  Needs write() {
    const Fetch rows =
                    write_fetch(writer_, "fetch_rows", operand_of(product_.rows, product_.columns)),
                columns = write_fetch(writer_, "fetch_columns",
                                      operand_of(product_.columns, product_.rows));
    write_step(rows.element);
    const Lanes lanes = lanes_of_epilogue();
    writer_.block(
        fmt::format("const auto finish = [&](U batch, U row, U column, Pack<{}, {}> totals)", type_,
                    lanes.width),
        [&] {
          writer_.coordinates(product_.batch, "batch");
          writer_.coordinates(product_.rows.axes, "row");
          writer_.coordinates(product_.columns.axes, "column");
          write_test(writer_, "return", [](const Condition& each) { return each.is_for_output; });
          if (may_meet_padding()) write_exact_fold(lanes);
          write_finish_of_vector(writer_, lanes);
        },
        ";");

    // Three sets of the largest panels fill the shared memory, of which a region needs some.
    constexpr int blocks_at_once = 2;
    const int stages = writer_.task->outer == 0 ? 3 : 2;
    const bool wants_matrices = product_.matrix_type != Type::none;
    writer_.line("Contraction<U, {}, {}, {}, {}, {}, {}, {}>::run(", count(product_.batch),
                 count(product_.depth), rows.side, columns.side, lanes.width, stages,
                 wants_matrices);
    writer_.line("    share, shared, {}, {}, fetch_rows, {}, fetch_columns, {}, step, finish);",
                 is_masked_ || wants_matrices ? rows.element + "{}" : neutral_in(writer_),
                 neutral_in(writer_), rows.any, columns.any);
    return {product_.tiles, stages * panel_row_bytes * (product_.rows.tile + product_.columns.tile),
            fmt::format("contraction of {}×{}×{} in tiles of {}×{}{}", count(product_.rows.axes),
                        count(product_.columns.axes), count(product_.depth), product_.rows.tile,
                        product_.columns.tile, wants_matrices ? ", for matrix instructions" : ""),
            blocks_at_once};
  }

 private:
  std::int64_t count(const AxisList& axes) const { return count_of(writer_.space(), axes); }

  /// Whether terms are skipped by a condition: any, or one that moves along one of these axes.
  bool has_gaps_along(std::optional<AxisSet> axes) const {
    return std::ranges::any_of(conditions_of(writer_), [&](const Condition& each) {
      return !each.is_for_output && (!axes || (each.axes & *axes) != 0);
    });
  }

  Operand operand_of(const ProductTiles::Side& side, const ProductTiles::Side& other) const {
    return {.step = side.step,
            .batch = product_.batch,
            .rows = side.axes,
            .depth = product_.depth,
            .foreign = set_of(other.axes),
            .tile = side.tile,
            .type = product_.matrix_type != Type::none ? product_.matrix_type : root_.type,
            .is_masked = is_masked_,
            .may_pad_with_zeros = may_pad_with_zeros_};
  }

  Lanes lanes_of_epilogue() const {
    const Kernel& kernel = writer_.task->kernel;
    std::vector<int> roots;
    for (const Store& store : kernel.stores) roots.push_back(store.value);
    auto accesses = loads_behind(kernel.formula, roots);
    accesses.emplace_back(&head_.target, root_.type);
    for (const Store& store : kernel.stores)
      accesses.emplace_back(&store.target, writer_.buffers[store.target.buffer].type);
    return fitting(root_.type, choose_lanes(*writer_.task, product_.columns.axes, accesses));
  }

  void write_step(const std::string& element) {
    if (sums_products_) return writer_.line("const AddProduct step{{}};");
    std::string first = is_masked_ ? "a.value" : "a", second = is_masked_ ? "b.value" : "b";
    if (product_.rows.step != root_.operands[0]) std::swap(first, second);
    std::string next = fold_of(
        writer_, "total",
        fmt::format("{}({}, {})", writer_.ops.name_of(*root_.op, root_.type), first, second));
    if (is_masked_) next = fmt::format("a.is_there && b.is_there ? {} : total", next);
    writer_.block(
        fmt::format("const auto step = []({0} total, {1} a, {1} b)", type_,
                    is_masked_ ? element : type_),
        [&] {
          writer_.line("using rough::max_f32, rough::min_f32;");
          writer_.line("return {};", next);
        },
        ";");
  }

  bool may_meet_padding() const {
    return !is_masked_ && is_inexact(root_.type) &&
           has_gaps_along(set_of(product_.rows.axes) | set_of(product_.columns.axes));
  }

  /// Padding that meets an infinity or a NaN gives a NaN, though that point should be skipped. So a
  /// NaN is computed again, without any.
  void write_exact_fold(Lanes lanes) {
    const auto write_term = [&] {
      writer_.coordinates(product_.depth, "term");
      write_test(writer_, "continue", [](const Condition& each) { return !each.is_for_output; });
      write_formula(writer_, {.formula = head_.formula, .roots = {head_.value}});
      writer_.line("total = {};", fold_of(writer_, "total", value_of(head_.formula, head_.value)));
    };
    writer_.block(
        fmt::format("WEFT_UNROLL for (int lane = 0; lane < {}; ++lane)", lanes.width), [&] {
          writer_.line("{}& total = totals.at[lane];", type_);
          writer_.line("if (total == total) continue;");
          writer_.coordinates(product_.columns.axes, "(column + lane)");
          writer_.line("total = {};", neutral_in(writer_));
          writer_.block(fmt::format("_Pragma(\"unroll 1\") for (U term = 0; term < {}; ++term)",
                                    count(product_.depth)),
                        write_term);
        });
  }

  Writer& writer_;
  const Write& head_;
  const Step& root_;
  ProductTiles product_;
  std::string type_;
  bool sums_products_, may_pad_with_zeros_, is_masked_;
};

}  // namespace

Needs write_contraction(Writer& writer) { return ContractionWriter(writer).write(); }

}  // namespace weft::detail::hip
