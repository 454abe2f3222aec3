// Contractions: each operand is fetched through its own index map, so none is copied first.
#include "kernels/hip/emit/writer.hpp"

#include <algorithm>
#include <cstdlib>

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
    constexpr std::int64_t deepest_panel = 16;
    const bool skips = count(product_.depth) % deepest_panel != 0 || has_gaps_along(std::nullopt);
    is_masked_ = skips && !sums_products_ && !is_tropical;
    operand_ = is_masked_ ? fmt::format("Masked<{}>", type_)
                          : type_name(product_.half != Type::none ? product_.half : root_.type);
  }

  Needs write() {
    const std::string rows = write_fetch("fetch_rows", product_.rows, product_.columns),
                      columns = write_fetch("fetch_columns", product_.columns, product_.rows);
    write_step();
    writer_.block(
        fmt::format("const auto finish = [&](U batch, U row, U column, {} total)", type_),
        [&] {
          writer_.coordinates(product_.batch, "batch");
          writer_.coordinates(product_.rows.axes, "row");
          writer_.coordinates(product_.columns.axes, "column");
          write_test(writer_, "return", [](const Condition& each) { return each.is_for_output; });
          write_exact_fold();
          write_finish(writer_);
        },
        ";");

    // Two sets of panels. A scalar one has 64 bytes for each row, and one of halves up to 80.
    const int edge = product_.rows.tile + product_.columns.tile;
    const bool of_halves = product_.half != Type::none;
    const int shared_bytes = 2 * (of_halves ? 80 * edge : 64 * (edge + 8));
    const std::string padding = is_masked_ || of_halves ? operand_ + "{}" : neutral_in(writer_);
    writer_.line("contract<U, {}, {}, {}, {}, {}>(", count(product_.batch), count(product_.depth),
                 rows, columns, shared_bytes);
    writer_.line("    share, shared, {}, {}, fetch_rows, fetch_columns, step, finish);", padding,
                 neutral_in(writer_));
    return {product_.tiles, shared_bytes,
            fmt::format("contraction of {}×{}×{} in tiles of {}×{}{}", count(product_.rows.axes),
                        count(product_.columns.axes), count(product_.depth), product_.rows.tile,
                        product_.columns.tile, of_halves ? ", for matrix instructions" : "")};
  }

 private:
  std::int64_t count(const AxisList& axes) const { return count_of(writer_.space(), axes); }

  /// Whether terms are skipped by a condition: any, or one that moves along one of these axes.
  bool has_gaps_along(std::optional<AxisSet> axes) const {
    return std::ranges::any_of(conditions_of(writer_), [&](const Condition& each) {
      return !each.is_for_output && (!axes || (each.axes & *axes) != 0);
    });
  }

  Lanes lanes_of(const ProductTiles::Side& side, const AxisList& axes) const {
    if (is_masked_) return {};
    Lanes lanes = choose_lanes(*writer_.task, axes, loads_behind(head_.formula, {side.step}));
    // The operand's own vector must fit too, and it is wider than a narrow load's.
    const Type operand = product_.half != Type::none ? product_.half : root_.type;
    lanes.width = std::min(lanes.width, static_cast<int>(vector_bytes / size_of(operand)));
    return lanes.width > 1 ? lanes : Lanes();
  }

  /// Gives the type that describes the side.
  std::string write_fetch(std::string_view name, const ProductTiles::Side& side,
                          const ProductTiles::Side& other) {
    const Formula& formula = head_.formula;
    const Access* largest = largest_load(writer_.space(), formula, side.step);
    const auto stride = [&](const AxisList& axes) {
      const std::int64_t own = largest != nullptr ? std::abs(largest->strides[axes.back()]) : 0;
      return own == 0 ? INT64_MAX : own;
    };
    const bool along_depth = stride(product_.depth) < stride(side.axes);
    const Lanes lanes = lanes_of(side, along_depth ? product_.depth : side.axes);

    const Step& operand = formula[side.step];
    writer_.block(
        fmt::format("const auto {} = [&](U batch, U row, U term, Pack<{}, {}>& out)", name,
                    operand_, lanes.width),
        [&] {
          writer_.coordinates(product_.batch, "batch");
          writer_.coordinates(side.axes, "row");
          writer_.coordinates(product_.depth, "term");
          write_test(writer_, "return",
                     [&](const Condition& each) { return (each.axes & set_of(other.axes)) == 0; });
          const bool is_copied =
              !is_masked_ && operand.is_plain_load() && type_name(operand.stored) == operand_;
          // Even a vector of one needs more alignment than a complex number has.
          if (is_copied && lanes.width == 1) {
            return writer_.line("out.at[0] = {};",
                                writer_.element(operand.access, writer_.place(operand.access)));
          }
          if (is_copied && writer_.has_vectors(operand.access, lanes)) {
            return writer_.line("out = load_pack<{}>({} + ({}));", lanes.width,
                                writer_.pointer(operand.access), writer_.place(operand.access));
          }
          write_formula(writer_, {.formula = formula, .roots = {side.step}, .lanes = lanes}, [&] {
            std::string value = value_of(formula, side.step);
            if (product_.half != Type::none) value = fmt::format("encode<{}>({})", operand_, value);
            if (is_masked_) value = fmt::format("{{{}, true}}", value);
            writer_.line("out.at[{}] = {};", lanes.width == 1 ? "0" : "lane", value);
          });
        },
        ";");
    return fmt::format("Side<{}, {}, {}, {}>", count(side.axes), side.tile, lanes.width,
                       along_depth);
  }

  void write_step() {
    std::string first = is_masked_ ? "a.value" : "a", second = is_masked_ ? "b.value" : "b";
    if (product_.rows.step != root_.operands[0]) std::swap(first, second);
    std::string next = "fma(a, b, total)";
    if (!sums_products_) {
      next = fold_of(
          writer_, "total",
          fmt::format("{}({}, {})", writer_.ops.name_of(*root_.op, root_.type), first, second));
    }
    if (is_masked_) next = fmt::format("a.is_there && b.is_there ? {} : total", next);
    writer_.line("const auto step = []({0} total, {1} a, {1} b) {{ return {2}; }};", type_,
                 is_masked_ ? operand_ : type_, next);
  }

  /// Padding that meets an infinity or a NaN gives a NaN, though that point should be skipped. So a
  /// NaN is computed again, without any.
  void write_exact_fold() {
    if (is_masked_ || !is_inexact(root_.type) ||
        !has_gaps_along(set_of(product_.rows.axes) | set_of(product_.columns.axes)))
      return;
    writer_.block("if (total != total)", [&] {
      writer_.line("total = {};", neutral_in(writer_));
      writer_.block(fmt::format("_Pragma(\"unroll 1\") for (U term = 0; term < {}; ++term)",
                                count(product_.depth)),
                    [&] {
                      writer_.coordinates(product_.depth, "term");
                      write_test(writer_, "continue",
                                 [](const Condition& each) { return !each.is_for_output; });
                      write_formula(writer_, {.formula = head_.formula, .roots = {head_.value}});
                      writer_.line("total = {};",
                                   fold_of(writer_, "total", value_of(head_.formula, head_.value)));
                    });
    });
  }

  Writer& writer_;
  const Write& head_;
  const Step& root_;
  ProductTiles product_;
  std::string type_, operand_;
  bool sums_products_, is_masked_;
};

}  // namespace

Needs write_contraction(Writer& writer) { return ContractionWriter(writer).write(); }

}  // namespace weft::detail::hip
