// For a machine that multiplies two or four narrow terms in one lane: lays the factors of a product
// out in words, which hold neighbours along a reduced axis. A factor that has them is not copied.
// Scores take none, since regions cut those at places that words would straddle.
//
//   a2[i,j] =:+ a0[i,k] * a1[k,j]    ->    v3[k,j,w] =: a1[2*k+w,j];
//                                          a2[i,j] =:+ a0[i,2*k+w] * v3[k,j,w]
#include "dsl/ir/product.hpp"
#include "dsl/ir/writers.hpp"
#include "dsl/plan/passes.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

using Types = std::array<Type, 2>;

Step& factor_in(Statement& product, int operand) {
  return product.formula.steps[product.formula[product.value].operands[operand]];
}

/// A window reads an element at several points, or past its ends, and so can't be copied by points.
bool is_window(const Statement& product, int operand) {
  const Access& access = factor_of(product, operand).access;
  const auto guards = [&](const Bound& bound) {
    return std::ranges::all_of(moving_axes(product.space, bound.position),
                               [&](int axis) { return access.strides[axis] != 0; });
  };
  return may_collide(product.space, access) || std::ranges::any_of(product.bounds, guards);
}

/// Has a product read the narrow values that its factors are exact copies of.
void see_through_casts(const Program& program, const Writers& writers, int at, Statement& product) {
  for (const int operand : {0, 1}) {
    Step& load = factor_in(product, operand);
    const Statement* const copy = writers.sole_writer(load.access.buffer);
    if (copy == nullptr || !copy->is_pointwise() || load.stored != load.type ||
        program.buffers[load.access.buffer].is_argument)
      continue;
    const Step& source = copy->formula[copy->value];
    if (!source.is_plain_load() || source.type != load.type ||
        writers.change(copy->formula, writers.of(load.access.buffer)[0], at + 1))
      continue;
    Formula narrow;
    const int found = copy_stored_value(*copy, load.access, product.space, narrow);
    if (found != no_step) load = narrow[found];
  }
}

/// The types that the factors are read in, and the axis that the words lie along.
struct WordLayout {
  Types types;
  int axis;

  std::int64_t terms() const { return terms_in_word(types[0]); }
  bool keeps(const Statement& product, int operand) const {
    const Step& load = factor_of(product, operand);
    return load.stored == types[operand] && has_words(product.space, load.access, axis, terms());
  }
};

/// Bytes are multiplied with one factor signed, so of two alike either may be shifted by 128.
std::vector<Types> types_to_try(Types stored) {
  const auto both = [&](auto test) { return std::ranges::all_of(stored, test); };
  const auto is_byte = [](Type type) { return type == Type::i8 || type == Type::u8; };
  constexpr Types shorts{Type::i16, Type::i16};
  if (both(is_byte)) return {{Type::u8, Type::i8}, {Type::i8, Type::u8}, shorts};
  if (both([&](Type type) { return is_byte(type) || type == Type::i16; })) return {shorts};
  return {stored};
}

/// Of those with the most terms in a word, the one that copies least.
std::optional<WordLayout> choose_layout(const Statement& product, const Machine& machine) {
  const Types stored{factor_of(product, 0).stored, factor_of(product, 1).stored};
  std::optional<WordLayout> best;
  std::tuple<std::int64_t, std::int64_t, std::int64_t> least;
  for (const Types types : types_to_try(stored)) {
    if (!machine.multiplies_words(types[0], types[1])) continue;
    if (size_of(types[0]) == 1 && types[0] != stored[0] && types[1] != stored[1]) continue;
    for (const int axis : ProductAxes(product.space, product).k) {
      const WordLayout layout{types, axis};
      Space whole_words = product.space;
      whole_words[axis].extent -= whole_words[axis].extent % layout.terms();
      bool is_possible =
          can_hold_words(product.space, product, axis) && fills_word_tiles(whole_words, product);
      std::int64_t copied = 0;
      for (const int operand : {0, 1}) {
        if (layout.keeps(product, operand)) continue;
        is_possible = is_possible && !is_window(product, operand) &&
                      factor_of(product, operand).access.strides[axis] != 0;
        copied += footprint(product.space, factor_of(product, operand).access);
      }
      const std::tuple cost(-layout.terms(), copied, -product.space[axis].extent);
      if (!is_possible || (best && cost >= least)) continue;
      best = layout;
      least = cost;
    }
  }
  return best;
}

class WordWriter {
 public:
  WordWriter(Program& program, std::vector<Statement>& done) : program_(program), done_(done) {}

  void emit(Statement product, const WordLayout& layout) {
    const std::int64_t extent = product.space[layout.axis].extent, rest = extent % layout.terms();
    std::vector<Statement> afterwards;
    if (rest != 0) afterwards.push_back(last_terms(product, layout.axis, rest));
    product.space[layout.axis].extent -= rest;
    const std::array keeps{layout.keeps(product, 0), layout.keeps(product, 1)};
    const Statement unsplit = product;
    split_axis(product.space, product.accesses(), layout.axis, layout.terms());
    for (const int operand : {0, 1}) {
      if (keeps[operand]) continue;
      const Type type = layout.types[operand];
      const bool shifts = size_of(type) == 1 && type != factor_of(product, operand).stored;
      const int shift = !shifts ? 0 : type == Type::u8 ? 128 : -128;
      if (shifts) afterwards.push_back(correction(unsplit, 1 - operand, -shift));
      read_copy(product, operand, type, layout.axis + 1, shift);
    }
    finish(std::move(product));
    for (Statement& statement : afterwards) finish(std::move(statement));
  }

 private:
  void finish(Statement statement) {
    statement.prune();
    statement.classify(statement.space);
    done_.push_back(std::move(statement));
  }

  /// Those that don't fill a word are a product of their own.
  static Statement last_terms(Statement product, int axis, std::int64_t count) {
    for (Access* access : product.accesses())
      access->resample(axis, product.space[axis].extent - count, 1);
    product.space[axis].extent = count;
    product.fold_by(product.fold());
    return product;
  }

  void read_copy(Statement& product, int operand, Type type, int within_word, int shift) {
    Step& load = factor_in(product, operand);
    const Space space = moving_space(product.space, load.access);
    const std::int64_t terms = space[within_word].extent;
    Access words = load.access;
    words.strides[within_word] = 0;
    words = packed_like(space, words,
                        add_buffer(program_.buffers, {type, footprint(space, load.access)}));
    for (std::int64_t& stride : words.strides) stride *= terms;
    words.strides[within_word] = 1;

    Statement copy = map_before(product, space, words);
    Formula& formula = copy.formula;
    copy.value = formula.load(load.access, load.stored);
    if (shift != 0)
      copy.value = formula.apply<ops::Add>({copy.value, formula.number(shift, load.type)});
    finish(std::move(copy));
    load.access = words;
    load.stored = type;
  }

  /// Emits the sums of one factor, and gives the statement that adds them, scaled, to the result.
  Statement correction(const Statement& product, int operand, int scale) {
    const Step& load = factor_of(product, operand);
    Statement sums = product, update = product;
    Access kept = product.target;
    for (std::size_t axis = 0; axis < product.space.size(); ++axis) {
      if (product.target.strides[axis] == 0 || load.access.strides[axis] != 0) continue;
      kept.strides[axis] = 0;
      sums.space[axis] = {};
    }
    sums.target = packed_like(
        sums.space, kept, add_buffer(program_.buffers, {load.type, footprint(sums.space, kept)}));
    sums.value = product.formula[product.value].operands[operand];
    sums.fold_by(product.fold(), true);

    Formula& formula = update.formula = {};
    update.space = moving_space(product.space, product.target);
    update.bounds.clear();
    update.value = formula.apply<ops::Mul>(
        {formula.load(sums.target, load.type), formula.number(scale, load.type)});
    update.fold_by(product.fold());
    finish(std::move(sums));
    return update;
  }

  Program& program_;
  std::vector<Statement>& done_;
};

}  // namespace

void lay_out_words(Program& program, const Machine& machine) {
  const Writers writers(program);
  const Scores scores(program);
  std::vector<Statement> done;
  for (int at = 0; at < std::ssize(program.statements); ++at) {
    const Statement& statement = program.statements[at];
    std::optional<WordLayout> layout;
    Statement product;
    if (is_matrix_product(statement) && statement.fold() == op_of<ops::Add>() &&
        (statement.bounds.empty() || statement.can_clear()) && !scores.are_read_by(statement)) {
      product = statement;
      see_through_casts(program, writers, at, product);
      layout = choose_layout(product, machine);
    }
    if (layout) {
      WordWriter(program, done).emit(std::move(product), *layout);
    } else {
      done.push_back(statement);
    }
  }
  program.statements = std::move(done);
}

}  // namespace weft::detail
