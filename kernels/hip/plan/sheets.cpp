#include "kernels/hip/plan/sheets.hpp"
#include "dsl/ir/product.hpp"
#include "dsl/plan/axes.hpp"
#include "kernels/hip/plan/methods.hpp"

#include <algorithm>
#include <list>

namespace weft::detail::hip {
namespace {

/// A value in memory or in the block, as the rows and the columns of some tasks walk it.
struct Value {
  /// Over the space of the block's axes, the rows and its columns.
  Space space;
  Access access;
  std::vector<std::size_t> readers{}, writers{};
  bool is_operand = false;
  int sheet = no_buffer;

  bool has_columns() const { return space.back().extent > 1; }
  bool is_read_first() const {
    return !readers.empty() && (writers.empty() || readers.front() <= writers.front());
  }
};

class Holder {
 public:
  Holder(const Region& region, std::vector<Buffer>& buffers)
      : region_(region), buffers_(buffers), rows_(BlockAxes(region).count), columns_(rows_ + 1) {}

  bool hold(std::vector<Task> tasks, HeldBlock& block) {
    for (Task& task : tasks) {
      if (!add(std::move(task))) return false;
    }
    for (std::size_t at = 0; at < tasks_.size(); ++at) {
      if (!note_uses(at)) return false;
    }
    if (!std::ranges::all_of(values_, [&](const Value& value) { return stands_alone(value); }))
      return false;
    for (Value& value : values_) {
      if (!is_worth_holding(value)) continue;
      value.sheet = add_sheet(buffers_[value.access.buffer].type, value.space.back().extent,
                              scope_of(value), block);
      block.sheets.back().is_loaded = value.is_read_first() && !is_column(value);
    }
    return rewrite(block);
  }

 private:
  bool is_per_block(const Access& access) const { return buffers_[access.buffer].is_per_block; }
  bool sums_rows(const Task& task) const {
    return task.kernel.head && task.kernel.head->target.strides[rows_] == 0 &&
           region_.rows.whole.extent > 1;
  }

  /// Parts a head from its epilogue, and gives each the axes that `HeldBlock` promises.
  bool add(Task task) {
    if (task.stage == Stage::each_task) {
      started_.push_back(task.kernel.first_target().buffer);
      return true;
    }
    Kernel& kernel = task.kernel;
    if (kernel.head && !kernel.stores.empty()) {
      Task epilogue = task;
      epilogue.kernel = kernel.split_off_stores();
      // A reduced axis is left with one point, and the rows may be that.
      for (std::size_t axis = epilogue.kernel.space.size(); axis-- > columns_;) {
        if (epilogue.kernel.space[axis].extent == 1) erase_axis(epilogue.kernel, axis);
      }
      std::copy_n(kernel.space.begin(), columns_, epilogue.kernel.space.begin());
      return !sums_rows(task) && add(std::move(task)) && add(std::move(epilogue));
    }
    if (kernel.space.size() == columns_) insert_axis(kernel, columns_, {});
    if (is_held_product(task) && !can_multiply(task)) return false;
    const bool keeps_columns = kernel.head && kernel.head->target.strides[columns_] != 0 &&
                               kernel.space[columns_].extent > 1;
    if (!is_held_product(task) && keeps_columns && !sums_rows(task)) {
      // One term each, as in a block's part of the gradient of a bias that a batch shares.
      Write& head = *kernel.head;
      if (!head.is<kind::Reduce>() || !head.clears()) return false;
      kernel = pointwise_kernel(kernel.space, std::move(head.formula), {{head.target, head.value}});
    }
    tasks_.push_back(std::move(task));
    return true;
  }

  bool can_multiply(const Task& task) {
    const Kernel& kernel = task.kernel;
    if (kernel.space.size() != columns_ + 2 || !kernel.head || !is_matrix_product(*kernel.head) ||
        task.stage != Stage::each_block || sums_rows(task))
      return false;
    const Write& head = *kernel.head;
    const int held = held_factor(task);
    const Step &a = factor_of(head, held), &b = factor_of(head, 1 - held);
    const auto is_operand = [](Type type) { return type == Type::f32 || is_half(type); };
    has_products_ = true;
    return head.as<kind::Product>()->semiring == Semiring::plus_times && is_operand(a.stored) &&
           is_operand(b.stored) && head.target.strides[columns_] != 0 &&
           head.target.strides[columns_ + 1] == 0 && a.access.strides[columns_] == 0 &&
           a.access.strides[columns_ + 1] != 0 && b.access.strides[rows_] == 0 &&
           !is_per_block(b.access);
  }

  /// It has no readers or writers yet.
  Value value_at(const Space& space, const Access& access) const {
    Value value{{space.begin(), space.begin() + columns_}, access};
    value.access.strides.resize(columns_);
    std::size_t along = columns_;
    while (along < space.size() && (access.strides[along] == 0 || space[along].extent == 1))
      ++along;
    value.space.push_back(along < space.size() ? space[along] : SpaceAxis());
    value.access.strides.push_back(along < space.size() ? access.strides[along] : 0);
    // A task outside the loop over the columns has one block of them.
    if (value.access.strides[rows_ - 1] == 0) value.space[rows_ - 1] = {};
    return value;
  }

  Value* find(const Space& space, const Access& access) {
    const Value like = value_at(space, access);
    const auto known = std::ranges::find_if(values_, [&](const Value& value) {
      return value.access == like.access && value.space.back() == like.space.back();
    });
    return known != values_.end() ? &*known : nullptr;
  }

  Value& value_of(const Space& space, const Access& access) {
    Value* const known = find(space, access);
    return known != nullptr ? *known : values_.emplace_back(value_at(space, access));
  }

  bool is_written(int buffer) const {
    return std::ranges::any_of(tasks_, [&](const Task& task) {
      return std::ranges::any_of(targets_of(task.kernel), [&](const Access* target) {
        return buffers_[target->buffer].group == buffers_[buffer].group;
      });
    });
  }

  bool note_uses(std::size_t at) {
    const Kernel& kernel = tasks_[at].kernel;
    const Formula& formula = kernel.head ? kernel.head->formula : kernel.formula;
    const bool is_product = is_held_product(tasks_[at]);
    for (const Step& step : formula.steps) {
      if (step.kind != Step::load) continue;
      const bool moves = step.access.strides[rows_] != 0 || region_.rows.whole.extent == 1;
      const bool is_panel =
          is_product && &step != &factor_of(*kernel.head, held_factor(tasks_[at]));
      if (!step.is_plain_load() || !moves || is_panel || is_quantised(step.stored)) {
        if (is_written(step.access.buffer)) return false;
        continue;
      }
      Value& value = value_of(kernel.space, step.access);
      value.readers.push_back(at);
      value.is_operand = value.is_operand || is_product;
    }
    if (sums_rows(tasks_[at])) {
      const Access& target = kernel.head->target;
      return target.strides[rows_ - 1] == 0 || kernel.space[rows_ - 1].extent == 1;
    }
    for (const Access* target : targets_of(kernel)) {
      if (is_quantised(buffers_[target->buffer].type)) return false;
      Value& value = value_of(kernel.space, *target);
      if (kernel.head && !kernel.head->is<kind::Tuples>() && !kernel.head->clears())
        value.readers.push_back(at);
      value.writers.push_back(at);
    }
    return true;
  }

  static bool have_same_rows(const Value& a, const Value& b) {
    return a.access.buffer == b.access.buffer &&
           std::equal(a.access.strides.begin(), a.access.strides.end() - 1,
                      b.access.strides.begin());
  }

  /// The written value that this one is a single column of, as the first element of a row is.
  const Value* whole_of(const Value& column) const {
    const auto whole = std::ranges::find_if(values_, [&](const Value& value) {
      const std::int64_t place = column.access.offset - value.access.offset;
      return !value.writers.empty() && !value.is_read_first() && have_same_rows(value, column) &&
             value.access.strides.back() == 1 && value.space.back().length == no_buffer &&
             place >= 0 && place < value.space.back().extent &&
             value.writers.back() < column.readers.front();
    });
    return whole != values_.end() ? &*whole : nullptr;
  }
  bool is_column(const Value& value) const {
    return value.writers.empty() && !value.has_columns() &&
           (domain_of(compute_type(buffers_[value.access.buffer].type)) & on::reals) != 0 &&
           whole_of(value) != nullptr;
  }

  /// Whether no other value has any of its elements, if either is written. Different rows never do.
  bool stands_alone(const Value& value) const {
    if (is_column(value)) return true;
    if (is_per_block(value.access) && value.is_read_first()) return false;
    const auto is_summed = [&](const Task& task) {
      return sums_rows(task) &&
             buffers_[task.kernel.head->target.buffer].group == buffers_[value.access.buffer].group;
    };
    const auto reach_in_row = [&](const Value& of) {
      return reach({of.space.back()}, {no_buffer, of.access.offset, {of.access.strides.back()}});
    };
    const auto is_apart = [&](const Value& other) {
      if (&other == &value || (value.writers.empty() && other.writers.empty()) ||
          is_column(other) ||
          buffers_[other.access.buffer].group != buffers_[value.access.buffer].group)
        return true;
      const auto [first, last] = reach_in_row(value);
      const auto [begin, end] = reach_in_row(other);
      return have_same_rows(value, other) && value.access.strides[rows_ - 1] == 0 &&
             (last < begin || end < first);
    };
    return std::ranges::none_of(tasks_, is_summed) && std::ranges::all_of(values_, is_apart);
  }

  bool is_worth_holding(const Value& value) const {
    if (!value.writers.empty() || value.is_operand || is_column(value)) return true;
    // Beside products, registers are few, and the loop over the columns repeats what it reads.
    return has_products_ ? !value.has_columns() : value.readers.front() != value.readers.back();
  }

  bool moves_with_columns(const Value& value) const { return value.access.strides[rows_ - 1] != 0; }

  Stage scope_of(const Value& value) const {
    const auto is_in_loop = [&](std::size_t at) { return tasks_[at].stage == Stage::each_block; };
    const bool is_inner = is_per_block(value.access)
                              ? std::ranges::all_of(value.readers, is_in_loop) &&
                                    std::ranges::all_of(value.writers, is_in_loop)
                              : moves_with_columns(value);
    return is_inner ? Stage::each_block : Stage::before_columns;
  }

  int add_sheet(Type type, std::int64_t columns, Stage scope, HeldBlock& block) {
    const int buffer = add_buffer(buffers_, {.type = type, .is_per_block = true});
    block.sheets.push_back({buffer, columns, scope});
    return buffer;
  }

  /// It keeps only which of the block's own axes it moves along.
  Access in_sheet(int sheet, const Access& access) const {
    Access moved{sheet, 0, access.strides};
    for (std::size_t axis = 0; axis < moved.strides.size(); ++axis)
      moved.strides[axis] = axis >= rows_ && moved.strides[axis] != 0 ? 1 : 0;
    return moved;
  }

  Task task_like(Kernel kernel, Stage stage) const {
    Task task = tasks_.front();
    task.kernel = std::move(kernel);
    task.stage = stage;
    return task;
  }

  Task copy(const Value& value, const Access& from, const Access& to, Stage stage) const {
    Formula formula;
    const int load = formula.load(from, buffers_[from.buffer].type);
    return task_like(pointwise_kernel(value.space, formula, {{to, load}}), stage);
  }

  /// The thread that has the column shows it to the others, as the largest of it and nothing.
  Task pick(const Value& column, Stage stage) const {
    const Value& whole = *whole_of(column);
    Statement statement;
    statement.space = whole.space;
    Formula& formula = statement.formula;
    Access place{no_buffer, whole.access.offset - column.access.offset, Strides(columns_ + 1, 0)};
    place.strides.back() = 1;
    const int load = formula.load(in_sheet(whole.sheet, whole.access), buffers_[whole.sheet].type);
    const Type type = formula[load].type;
    const Op* const fold = op_of<ops::Max>();
    statement.value = formula.apply_in(
        type, *op_of<ops::Where>(),
        std::array{formula.index(place), formula.constant(neutral_of(*fold, type), type), load});
    statement.target = in_sheet(column.sheet, column.access);
    statement.kind = kind::Reduce{fold, true};
    return task_like(kernel_headed_by(std::move(statement)), stage);
  }

  /// Has the task sum into a sheet, and adds the ending that takes that to memory.
  void sum_in_sheet(Task& task, HeldBlock& block) {
    Write& head = *task.kernel.head;
    const Type type = head.formula[head.value].type;
    const Value sums = value_at(task.kernel.space, head.target);
    const int sheet = add_sheet(type, sums.space.back().extent, Stage::each_task, block);
    Statement ending;
    ending.space = sums.space;
    ending.space[rows_] = {};
    ending.target = sums.access;
    ending.value = ending.formula.load(in_sheet(sheet, sums.access), type);
    const bool clears = head.clears() || std::erase(started_, head.target.buffer) > 0;
    ending.kind = kind::Reduce{head.fold(), clears};
    block.endings.push_back(task_like(kernel_headed_by(std::move(ending)), Stage::each_task));
    head.target = in_sheet(sheet, head.target);
    head.kind = kind::Reduce{head.fold(), false};
  }

  void read_and_write_sheets(Task& task) {
    Kernel& kernel = task.kernel;
    const Access* const panel =
        is_held_product(task) ? &factor_of(*kernel.head, 1 - held_factor(task)).access : nullptr;
    for (Access* access : kernel.accesses()) {
      const Value* const value = access != panel ? find(kernel.space, *access) : nullptr;
      if (value != nullptr && value->sheet != no_buffer) *access = in_sheet(value->sheet, *access);
    }
  }

  bool rewrite(HeldBlock& block) {
    std::vector<Task>& done = block.tasks;
    for (const Value& value : values_) {
      if (value.sheet != no_buffer && value.is_read_first() && !is_column(value)) {
        done.push_back(copy(value, value.access, in_sheet(value.sheet, value.access),
                            moves_with_columns(value) ? Stage::each_block : Stage::before_columns));
      }
    }
    for (std::size_t at = 0; at < tasks_.size(); ++at) {
      Task task = tasks_[at];
      for (const Value& value : values_) {
        if (is_column(value) && value.readers.front() == at)
          done.push_back(pick(value, task.stage));
      }
      if (sums_rows(task)) sum_in_sheet(task, block);
      read_and_write_sheets(task);
      done.push_back(std::move(task));
      for (const Value& value : values_) {
        if (value.writers.empty() || value.writers.back() != at || is_per_block(value.access))
          continue;
        const bool is_carried =
            region_.columns && tasks_[at].stage == Stage::each_block && !moves_with_columns(value);
        done.push_back(copy(value, in_sheet(value.sheet, value.access), value.access,
                            is_carried ? Stage::after_columns : tasks_[at].stage));
      }
    }
    std::ranges::stable_sort(done, {}, &Task::stage);
    return started_.empty();
  }

  const Region& region_;
  std::vector<Buffer>& buffers_;
  /// The numbers of those axes.
  std::size_t rows_, columns_;
  std::vector<Task> tasks_;
  /// A list, since tasks find them while others are added.
  std::list<Value> values_;
  /// The sums over rows that the region clears.
  std::vector<int> started_;
  bool has_products_ = false;
};

}  // namespace

int held_factor(const Task& product) {
  return factor_of(*product.kernel.head, 0).access.strides[product.outer] != 0 ? 0 : 1;
}

std::optional<HeldBlock> hold_in_registers(std::vector<Task> tasks, const Region& region,
                                           std::vector<Buffer>& buffers) {
  const std::size_t known_buffers = buffers.size();
  Holder holder(region, buffers);
  HeldBlock block;
  if (holder.hold(std::move(tasks), block) && lay_out_sheets(block, region, buffers)) return block;
  buffers.resize(known_buffers);
  return std::nullopt;
}

}  // namespace weft::detail::hip
