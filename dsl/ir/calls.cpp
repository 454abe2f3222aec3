#include "dsl/ir/calls.hpp"

#include <algorithm>
#include <cmath>

namespace weft::detail {
namespace {

Value without_last_two(const Value& matrices) {
  Dimensions batch = matrices.dimensions();
  batch.resize(batch.size() - 2);
  return matrices.viewed(batch);
}

/// Adds the value's block to the call. The access reaches all of that by its index.
Access access_to_blocks(const Value& matrices, const Shape& space, LibraryCall& call) {
  const auto strides = matrices.strides.end();
  Block block{0, matrices.shape[-2], matrices.shape[-1], strides[-2], strides[-1]};
  const auto [lowest, highest] =
      reach({{block.rows}, {block.columns}}, {.strides = {block.down, block.across}});
  block.first = -lowest;
  call.blocks.push_back(block);
  Access access = without_last_two(matrices).access(space);
  access.offset += lowest;
  access.index_stride = 1;
  access.index_limit = highest - lowest + 1;
  return access;
}

}  // namespace

std::string_view name_of(Builtin function) {
  constexpr std::string_view names[] = {"ascending",
                                        "descending",
                                        "cholesky",
                                        "lu",
                                        "solve_lower",
                                        "solve_factored",
                                        "solve_transposed",
                                        "qr",
                                        "eigh",
                                        "svd",
                                        "fft",
                                        "ifft",
                                        "rfft",
                                        "irfft"};
  return names[static_cast<int>(function)];
}

double LibraryCall::operations() const {
  const auto rows = static_cast<double>(blocks[1].rows),
             columns = static_cast<double>(blocks[1].columns),
             results = static_cast<double>(blocks[0].columns);
  const double cube = rows * columns * std::min(rows, columns), longer = std::max(columns, results);
  switch (function) {
    case Builtin::ascending:
    case Builtin::descending: return columns * std::log2(results + 1);
    case Builtin::cholesky: return cube / 3;
    case Builtin::lu: return 2 * cube / 3;
    case Builtin::solve_lower: return rows * rows * results;
    case Builtin::solve_factored:
    case Builtin::solve_transposed: return 2 * columns * columns * results;
    case Builtin::qr: return 8 * cube / 3;
    case Builtin::eigh: return 9 * cube;
    case Builtin::svd: return 21 * cube;
    case Builtin::fft:
    case Builtin::ifft: return 5 * longer * std::log2(longer);
    case Builtin::rfft:
    case Builtin::irfft: break;
  }
  return 2.5 * longer * std::log2(longer);
}

void call_library(Builder& builder, LibraryCall call, const Value& result,
                  std::initializer_list<Value> operands) {
  if (result.shape.size() == 0) return;
  const Shape space = without_last_two(result).shape;
  Loop loop(builder, space);
  Statement& statement = loop.statement;
  statement.target = access_to_blocks(result, space, call);
  statement.value = statement.formula.number(0, Type::i64);
  kind::Call kind;
  for (const Value& given : operands) {
    const Value operand = given.buffer == no_buffer ? builder.copy_as(given.type, given) : given;
    kind.operands.push_back(statement.formula.load(access_to_blocks(operand, space, call),
                                                   operand.type, statement.value));
  }
  kind.library = std::make_shared<LibraryCall>(std::move(call));
  statement.kind = std::move(kind);
  statement.derivative = Statement::Derivative::none;
  builder.emit(std::move(statement));
}

Value in_one_row(const Value& x) {
  Dimensions dimensions = x.dimensions();
  for (Dimension& dimension : dimensions) dimension.row = output_row;
  return x.viewed(dimensions);
}

Value lines_along(const Value& x, int axis) {
  Dimensions dimensions = in_one_row(x).dimensions();
  const Dimension along = dimensions[axis];
  dimensions.erase(dimensions.begin() + axis);
  dimensions.insert(dimensions.end(), {{{1}}, along});
  return x.viewed(dimensions);
}

}  // namespace weft::detail
