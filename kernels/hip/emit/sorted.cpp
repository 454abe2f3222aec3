// The launches of a scatter that is sorted first. plan/sorting.cpp says what they are.
#include "kernels/hip/emit/writer.hpp"
#include "kernels/hip/runtime/gpu.hpp"

namespace weft::detail::hip {
namespace {

constexpr std::int64_t digit_table_bytes = sizeof(std::uint32_t) << digit_bits;

class SortWriter {
 public:
  explicit SortWriter(Writer& writer)
      : writer_(writer),
        head_(*writer.task->kernel.head),
        step_(*writer.task->sort_step),
        sorting_(*sorting_for(*writer.task)) {
    auto accesses = loads_behind(head_.formula, {head_.value});
    const Access row = first_row();
    accesses.emplace_back(&row, writer.buffers[row.buffer].type);
    lanes_ = choose_lanes(*writer.task, sorting_.rows, accesses);
    vectors_ = count_of(writer.space(), sorting_.rows) / lanes_.width;
  }

  Needs count_digits() {
    writer_.block(
        fmt::format("{}::count_digits({}, shared, [&](U entry)", pass(),
                    writer_.pointer({step_.counts}, true)),
        [&] { write_pair(); }, ");");
    return {sorting_.chunks(), digit_table_bytes,
            fmt::format("sort of a scatter: counts of digit {}", step_.round)};
  }

  Needs place_by_digit() {
    const std::string from = writer_.pointer({step_.pairs}),
                      to = writer_.pointer({step_.next_pairs}, true);
    writer_.line("{}::place_by_digit({}, {}, {}, shared);", pass(), from, to,
                 writer_.pointer({step_.counts}));
    // A place for each digit, and a bit for each digit and thread.
    return {sorting_.chunks(), (1 + block_threads / 32) * digit_table_bytes,
            fmt::format("sort of a scatter: places by digit {}", step_.round)};
  }

  /// Only groups that have one key are ever read, so the others cost nothing.
  Needs fold_groups() {
    const int level = step_.round;
    const std::int64_t size = Sorting::group_size(level);
    const std::int64_t tiles = write_rows(sorting_.count / size, size, [&] {
      writer_.line("if (!runs.has_key(at + {}, key)) return;", size - 1);
      write_lanes(fmt::format("total.at[lane] = {};", neutral_in(writer_)));
      level == 1 ? define_add_entry() : define_add_group();
      const std::string add =
          level == 1 ? "add_entry(runs.entry(at + part))"
                     : fmt::format("add_group({} + at / {} + part)",
                                   sorting_.groups_below(level - 1), size / group_parts);
      writer_.line("_Pragma(\"unroll 4\") for (U part = 0; part < {}; ++part) {};", group_parts,
                   add);
      writer_.line("const U group = {} + at / {};", sorting_.groups_below(level), size);
      writer_.line("store_pack({}, total);", group_address(true));
    });
    return {tiles, 0, fmt::format("scatter's groups of {}{}", size, in_vectors(lanes_))};
  }

  Needs write_runs() {
    const std::int64_t tiles = write_rows(sorting_.count, 1, [&] {
      head_.fold() != nullptr ? write_fold_of_run() : write_last_of_run();
      store_total();
    });
    return {tiles, 0, "scatter of sorted runs" + in_vectors(lanes_)};
  }

 private:
  std::string pass() const {
    return fmt::format("SortPass<U, {}, {}, {}>", sorting_.count, sorting_.chunk,
                       sorting_.entry_bits + step_.round * digit_bits);
  }

  bool is_for_row(const Condition& condition) const {
    return (condition.axes & set_of(sorting_.rows)) != 0;
  }

  /// The first pass makes the pairs as it counts them.
  void write_pair() {
    const std::string pairs = writer_.pointer({step_.pairs}, step_.round == 0);
    if (step_.round > 0) return writer_.line("return {}[entry];", pairs);
    const auto give = [&](const auto& key) {
      return fmt::format("return {}[entry] = u64({}) << {} | entry", pairs, key,
                         sorting_.entry_bits);
    };
    writer_.coordinates(sorting_.entries, "entry");
    write_test(writer_, give(sorting_.target.index_limit),
               [&](const Condition& condition) { return !is_for_row(condition); });
    write_formula(writer_, {.formula = head_.formula, .roots = {head_.index()}});
    writer_.line("{};", give(fmt::format("{} + {} * {}", writer_.affine(sorting_.key),
                                         value_of(head_.formula, head_.index()),
                                         sorting_.key.index_stride)));
  }

  /// A thread for each vector of the rows of `count` pairs that are `apart`. Neighbours take the
  /// same pair. The body has its place `at`, its `key`, and room for a `total`. Gives the tiles.
  std::int64_t write_rows(std::int64_t count, std::int64_t apart,
                          const std::function<void()>& body) {
    writer_.line("const Runs<U, {}, {}, {}> runs{{{}}};", sorting_.count, sorting_.entry_bits,
                 group_parts, writer_.pointer({step_.pairs}));
    write_items(writer_, count * vectors_, [&] {
      writer_.line("const U at = item / {0} * {1}, vector = item % {0};", vectors_, apart);
      writer_.line("const i64 key = runs.key(at);");
      writer_.line("if (key == {}) return;", sorting_.target.index_limit);
      writer_.coordinates(sorting_.rows, "vector", lanes_);
      write_test(writer_, "return",
                 [&](const Condition& condition) { return is_for_row(condition); });
      writer_.line("Pack<{}, {}> total;", type_name(folded_type(writer_)), lanes_.width);
      body();
    });
    return divide_up(count * vectors_, block_threads);
  }

  void write_lanes(std::string_view statement) {
    writer_.line("WEFT_UNROLL for (int lane = 0; lane < {}; ++lane) {}", lanes_.width, statement);
  }

  /// Without a fold, it replaces the total.
  void define_add_entry() {
    const std::string total = lanes_.width == 1 ? "total.at[0]" : "total.at[lane]",
                      value = value_of(head_.formula, head_.value);
    const auto add = [&] {
      writer_.line("{} = {};", total,
                   head_.fold() != nullptr ? fold_of(writer_, total, value) : value);
    };
    writer_.block(
        "const auto add_entry = [&](U entry)",
        [&] {
          writer_.coordinates(sorting_.entries, "entry");
          write_formula(writer_,
                        {.formula = head_.formula, .roots = {head_.value}, .lanes = lanes_}, add);
        },
        ";");
  }

  std::string group_address(bool writes) {
    return fmt::format("{} + (group * {} + vector) * {}", writer_.pointer({step_.groups}, writes),
                       vectors_, lanes_.width);
  }

  void define_add_group() {
    if (sorting_.levels == 0) return writer_.line("const auto add_group = [](U) {{}};");
    writer_.block(
        "const auto add_group = [&](U group)",
        [&] {
          writer_.line("const auto folded = load_pack<{}>({});", lanes_.width,
                       group_address(false));
          write_lanes(fmt::format("total.at[lane] = {};",
                                  fold_of(writer_, "total.at[lane]", "folded.at[lane]")));
        },
        ";");
  }

  void write_fold_of_run() {
    writer_.line("if (!runs.starts_run(at)) return;");
    // The target of a fold has the total's type.
    if (target_has_vectors()) {
      writer_.line("total = load_pack<{}>({});", lanes_.width, row_address());
    } else {
      write_lanes(fmt::format("total.at[lane] = {};", writer_.load(sorting_.target, lane_place())));
    }
    define_add_entry();
    define_add_group();
    writer_.line("runs.fold_run<{}>(at, add_entry, add_group);", sorting_.levels);
  }

  void write_last_of_run() {
    writer_.line("if (!runs.ends_run(at)) return;");
    define_add_entry();
    writer_.line("add_entry(runs.entry(at));");
  }

  Access first_row() const {
    return {sorting_.target.buffer, sorting_.target.offset, sorting_.target.strides};
  }
  bool target_has_vectors() const {
    return writer_.has_vectors(first_row(), lanes_) &&
           sorting_.target.index_stride % lanes_.width == 0;
  }
  std::string lane_place() { return writer_.place(sorting_.target, lanes_.axis, "key"); }
  std::string row_address() {
    const std::string place = writer_.place(sorting_.target, -1, "key");
    return fmt::format("{} + ({})", writer_.pointer(sorting_.target, true), place);
  }

  void store_total() {
    const int buffer = sorting_.target.buffer;
    if (!target_has_vectors()) {
      return writer_.block(
          fmt::format("WEFT_UNROLL for (int lane = 0; lane < {}; ++lane)", lanes_.width),
          [&] { writer_.store(sorting_.target, lane_place(), "total.at[lane]"); });
    }
    writer_.line("Pack<{}, {}> stored;", type_name(writer_.buffers[buffer].type), lanes_.width);
    write_lanes(fmt::format("stored.at[lane] = {};", writer_.encoded(buffer, "total.at[lane]")));
    writer_.line("store_pack({}, stored);", row_address());
  }

  Writer& writer_;
  const Write& head_;
  const SortStep& step_;
  Sorting sorting_;
  Lanes lanes_;
  /// In a row.
  std::int64_t vectors_;
};

}  // namespace

Needs write_sort_step(Writer& writer) {
  SortWriter sort(writer);
  switch (writer.task->sort_step->kind) {
    case SortStep::Kind::count_digits: return sort.count_digits();
    case SortStep::Kind::place_by_digit: return sort.place_by_digit();
    case SortStep::Kind::fold_groups: return sort.fold_groups();
    case SortStep::Kind::write_runs: break;
  }
  return sort.write_runs();
}

}  // namespace weft::detail::hip
