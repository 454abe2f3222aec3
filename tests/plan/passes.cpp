// Each of the planner's passes alone, on a few statements.
#include "dsl/ir/product.hpp"
#include "dsl/ir/views.hpp"
#include "dsl/plan/blocks.hpp"
#include "plan/sample_program.hpp"
#include "support/checks.hpp"

namespace plan_checks {
namespace {

using weft::Term;

constexpr auto same = [](Term x) { return x; };
constexpr auto twice = [](Term x) { return x * 2; };
constexpr auto exponential = [](Term x) { return exp(x); };
constexpr auto times = [](Term x, Term y) { return x * y; };
constexpr auto minus = [](Term x, Term y) { return x - y; };
constexpr auto over = [](Term x, Term y) { return x / y; };

/// A value of 64×64 floats is large for these.
constexpr Caches small_caches{.own_bytes = 16 << 10, .shared_bytes = 64 << 10};

constexpr Blocking small_blocks{.least_bytes = 16 << 10,
                                .block_bytes = 1 << 10,
                                .largest_block_bytes = 8 << 10,
                                .matrix_bytes = 4 << 10,
                                .least_blocks = 8,
                                .quick_bytes = 0,
                                .busy_blocks = 16,
                                .product_rows = 16,
                                .least_product_bytes = 1 << 20};

Plan kernels_of(SampleProgram& sample) {
  Plan plan = merge_into_kernels(std::move(sample.program));
  remove_dead_stores(plan);
  return plan;
}

TEST_CASE("statements that lead to no argument are dropped") {
  SampleProgram sample;
  const Value x = sample.argument({4}), y = sample.argument({4});
  sample.map(twice, sample.map(exponential, x));
  sample.set(y, same, sample.map(twice, x));
  remove_dead_statements(sample.program);
  CHECK(sample.text() == R"(
v4[i] =: a0[i] * 2  for i<4
a1[i] =: v4[i]  for i<4
)");
}

TEST_CASE("a dear value is computed once, unless what it reads has changed in between") {
  SampleProgram sample;
  const Value x = sample.argument({4}), y = sample.argument({4});
  const auto again = [&] { return sample.map(exponential, sample.map(twice, x)); };
  const Value first = again(), second = again();
  sample.set(x, times, first, second);
  sample.set(y, same, again());
  merge_repeats(sample.program);
  CHECK(sample.text() == R"(
v2[i] =: a0[i] * 2  for i<4
v3[i] =: exp(v2[i])  for i<4
a0[i] =: v3[i] * v3[i]  for i<4
v6[i] =: a0[i] * 2  for i<4
v7[i] =: exp(v6[i])  for i<4
a1[i] =: v7[i]  for i<4
)");
}

TEST_CASE("a sum of a pointwise product becomes a product, whose operands are then stored") {
  SampleProgram sample;
  const Value grown = sample.map(exponential, sample.argument({1, 3}));
  const Value sums = sample.row_sums(sample.map(times, sample.argument({2, 3}), grown));
  sample.set(sample.argument({2, 1}), same, sums);
  inline_producers(sample.program);
  const Statement& product = sample.program.statements[1];
  REQUIRE(is_matrix_product(product));
  CHECK(product.as<kind::Product>()->stored == std::array{Type::f32, Type::f32});
  CHECK(ProductAxes(product.space, product).m == std::vector{0});
  CHECK(sample.program.buffers[grown.buffer].reason == Reason::product_operand);
  CHECK(sample.program.buffers[sums.buffer].reason == Reason::reduced);
}

TEST_CASE("normalising drops stop_gradient, and unfolds a fold that reduces nothing") {
  SampleProgram sample;
  const Value x = sample.argument({4}), y = sample.argument({4});
  Loop loop(sample, {4});
  loop.accumulate(y, stop_gradient(loop.read(x)), op_of<ops::Add>());
  normalise_statements(sample.program);
  CHECK(sample.text() == "\na1[i] =: a1[i] + a0[i]  for i<4\n");
}

TEST_CASE("a value with one reader is inlined, even into a reduction") {
  SampleProgram sample;
  const Value x = sample.argument({2, 3}), y = sample.argument({2, 1});
  sample.set(y, same, sample.row_sums(sample.map(exponential, sample.map(twice, x))));
  inline_producers(sample.program);
  CHECK(sample.text() == R"(
v4[i] =:+ exp(a0[3*i+j] * 2)  for i<2, j<3
a1[i] =: v4[i]  for i<2
)");
}

TEST_CASE("a cheap value is computed for each reader, and a dear one once unless it is virtual") {
  const auto inlined = [](auto formula, bool is_virtual) {
    SampleProgram sample;
    const Value value = sample.map(formula, sample.argument({4}));
    sample.program.buffers[value.buffer].is_virtual = is_virtual;
    for (int reader = 0; reader < 2; ++reader) sample.set(sample.argument({4}), same, value);
    inline_producers(sample.program);
    return sample.program.statements.size() == 2;
  };
  CHECK(inlined(twice, false));
  CHECK(!inlined(exponential, false));
  CHECK(inlined(exponential, true));
}

TEST_CASE("a value isn't inlined past a write to what it reads") {
  SampleProgram sample;
  const Value x = sample.argument({4}), y = sample.argument({4}), doubled = sample.map(twice, x);
  sample.fill(x, {});
  sample.set(y, same, doubled);
  const std::string before = sample.text();
  inline_producers(sample.program);
  CHECK(sample.text() == before);
  CHECK(sample.program.buffers[doubled.buffer].reason == Reason::operands_change);
}

TEST_CASE("a table that is read one element at a time moves to the front") {
  SampleProgram sample;
  const Value x = sample.argument({4}), rates = sample.argument({2});
  sample.set(x, twice, x);
  sample.set(x, times, x, selected(sample.map(exponential, rates), 0, 1));
  hoist_scalar_tables(sample.program);
  CHECK(sample.text() == R"(
v2[i] =: exp(a1[i])  for i<2
a0[i] =: a0[i] * 2  for i<4
a0[i] =: a0[i] * v2[1]  for i<4
)");
}

TEST_CASE("a narrow operand is widened once for all the products that read it") {
  SampleProgram sample;
  const Value x = sample.argument({2, 3}, Type::bf16), y = sample.argument({5, 1, 3});
  const Value first = sample.product({5, 2, 3}, {5, 2, 1}, y, x),
              second = sample.product({5, 2, 3}, {5, 2, 1}, x, y);
  sample.set(sample.argument({5, 2, 1}), times, first, second);
  widen_operands(sample.program, {});
  CHECK(sample.text() == R"(
v5[3*i+j] =: a0[3*i+j]  for i<2, j<3
v2[2*i+j] =:+ a1[3*i+k] * v5[3*j+k]  for i<5, j<2, k<3
v3[2*i+j] =:+ v5[3*j+k] * a1[3*i+k]  for i<5, j<2, k<3
a4[2*i+j] =: v2[2*i+j] * v3[2*i+j]  for i<5, j<2
)");
}

TEST_CASE("a float is rounded once for its 16-bit partners, and for their gradients") {
  SampleProgram sample;
  const Value weights = sample.argument({1, 64, 64}, Type::bf16), x = sample.argument({64, 1, 64}),
              floats = sample.argument({1, 64, 64});
  const weft::Shape space{64, 64, 64}, result{64, 64, 1};
  sample.product(space, result, x, weights);
  sample.set(sample.argument(result, Type::bf16), same, sample.product(space, result, x, floats));
  sample.origin.backward = true;
  sample.set(sample.argument(result, Type::bf16), same, sample.product(space, result, x, floats));
  sample.set(sample.argument(result), same, sample.product(space, result, x, floats));
  sample.product(space, result, x, sample.argument({1, 64, 64}, Type::f16));
  round_factors(sample.program, {.widens_operands = true});
  std::vector<std::array<Type, 2>> operands;
  for (const Statement& statement : sample.program.statements) {
    if (is_matrix_product(statement)) operands.push_back(statement.as<kind::Product>()->stored);
  }
  const std::array halves{Type::bf16, Type::bf16}, wide{Type::f32, Type::f32};
  CHECK(operands == std::vector{halves, wide, halves, wide, {Type::f32, Type::f16}});
  // Beside those, the three results, and a copy each of x and the floats.
  CHECK(sample.program.statements.size() == operands.size() + 5);
}

TEST_CASE("a float is stored in 16 bits if it was rounded to them, or if every reader rounds it") {
  SampleProgram sample;
  const auto rounded = [&](const Value& value) {
    Loop loop(sample, value.shape);
    return loop.result(loop.read(value, Type::bf16), Type::f32);
  };
  const Value x = sample.argument({4}), before = rounded(x), after = sample.map(exponential, x),
              whole = sample.map(twice, x);
  sample.set(x, times, before, whole);
  sample.set(x, times, rounded(after), rounded(whole));
  store_as_rounded(sample.program);
  CHECK(sample.program.buffers[before.buffer].type == Type::bf16);
  CHECK(sample.program.buffers[after.buffer].type == Type::bf16);
  CHECK(sample.program.buffers[whole.buffer].type == Type::f32);
}

TEST_CASE("a sum down columns waits for the sum along the same matrix's rows") {
  SampleProgram sample;
  const Value x = sample.argument({8, 4});
  sample.set(sample.argument({1, 4}), same, sample.fold(op_of<ops::Add>(), {1, 4}, x));
  sample.set(sample.argument({8, 1}), same, sample.row_sums(x));
  Plan plan = kernels_of(sample);
  REQUIRE(point_count(plan.kernels[0].store_space()) == 4);
  delay_column_sums(plan);
  CHECK(point_count(plan.kernels[0].store_space()) == 8);
  CHECK(point_count(plan.kernels[1].store_space()) == 4);
}

TEST_CASE("a scan unrolls into sums of neighbours") {
  SampleProgram sample;
  const Value x = sample.argument({3}), sums = sample.argument({3});
  Loop loop(sample, x.shape);
  loop.scan(sums, loop.read(x), op_of<ops::Add>(), 0);
  CHECK(sample.text() == "\na1[i] =:+ a0[i] up to i  for i<3\n");
  unroll_scans(sample.program);
  CHECK(sample.text() == R"(
v2[i] =: a0[i]  for i<3
a1[0] =: v2[0]
v3[0] =: v2[0] + v2[1]
v4[0] =: v3[0]
a1[1] =: v4[0]
a1[2] =: v4[0] + v2[2]
)");
}

TEST_CASE("a value that is written in parts is built in its copy, unless that is read meanwhile") {
  for (const bool reads_result : {false, true}) {
    SampleProgram sample;
    const Value x = sample.argument({2}), y = sample.argument({4}),
                both = sample.temporary(Type::f32, {4});
    sample.set(narrowed(both, 0, 0, 2), twice, x);
    sample.set(narrowed(both, 0, 2, 2), same, reads_result ? narrowed(y, 0, 0, 2) : x);
    sample.set(y, same, both);
    const std::string before = sample.text();
    build_in_place(sample.program);
    CHECK(sample.text() == (reads_result ? before : R"(
a1[i] =: a0[i] * 2  for i<2
a1[i+2] =: a0[i]  for i<2
)"));
  }
}

TEST_CASE("a short row runs on into the next, once what stands in its way is spread") {
  SampleProgram sample;
  const Value x = sample.argument({1024, 8, 4}), shift = sample.argument({1, 8, 1});
  Loop loop(sample, x.shape);
  const Term term = loop.read(x);
  loop.reduce(sample.argument({1, 8, 1}), term - loop.read(shift), op_of<ops::Add>());
  join_short_rows(sample.program);
  CHECK(sample.text() == R"(
v3[4*i+j] =: a1[i]  for i<8, j<4
v4[4*j+k] =:+ a0[32*i+4*j+k] - v3[4*j+k]  for i<1024, j<8, k<4
a2[i] =:+ v4[4*i+j]  for i<8, j<4
)");
}

/// Attention of one head, in a space of queries, keys and features.
Value attend_in(SampleProgram& sample, std::int64_t length) {
  const weft::Shape space{length, length, 2}, rows{length, 1, 2}, columns{1, length, 2};
  const Value q = sample.argument(rows), k = sample.argument(columns);
  const Value scores = sample.product(space, {length, length, 1}, q, k);
  const Value top = sample.fold(op_of<ops::Max>(), {length, 1, 1}, scores);
  const Value powers = sample.map(exponential, sample.map(minus, scores, top));
  const Value total = sample.fold(op_of<ops::Add>(), {length, 1, 1}, powers);
  return sample.product(space, rows, sample.map(over, powers, total), k);
}

TEST_CASE("a softmax-weighted sum divides after its product") {
  SampleProgram sample;
  const Value mixed = attend_in(sample, 4);
  sample.place(mixed.buffer, make_ref<Storage>(Type::f32, 0));
  divide_after_products(sample.program);
  CHECK(sample.text() == R"(
v2[4*i+j] =:+ a0[2*i+k] * a1[2*j+k]  for i<4, j<4, k<2
v3[i] =:@^ v2[4*i+j]  for i<4, j<4
v9[4*i+j] =: exp(v2[4*i+j] - (v3[i] @^ -3.402823e+38))  for i<4, j<4
v10[i] =:+ v9[4*i+j]  for i<4, j<4
v6[i] =: v10[i] * exp((v3[i] @^ -3.402823e+38) - v3[i])  for i<4
v11[2*i+k] =:+ v9[4*i+j] * a1[2*j+k]  for i<4, j<4, k<2
a8[2*i+j] =: v11[2*i+j] * (exp((v3[i] @^ -3.402823e+38) - v3[i]) / v6[i])  for i<4, j<2
)");
}

TEST_CASE("its long rows run in blocks of columns, with a running maximum") {
  SampleProgram sample;
  const Value mixed = attend_in(sample, 128);
  sample.place(mixed.buffer, make_ref<Storage>(Type::f32, 0));
  Plan plan = make_plan(std::move(sample.program), {.blocking = small_blocks});
  REQUIRE(plan.regions.size() == 1);
  CHECK(describe(plan.regions[0]) == "blocks of 16 rows and 64 columns, with a running maximum");
  std::vector<Stage> stages;
  for (const BlockKernel& each : cut_into_blocks(plan, plan.regions[0]))
    stages.push_back(each.stage);
  // The maximum, its shift and two sums start. Each sum is rescaled before a block adds to it.
  CHECK(std::ranges::count(stages, Stage::before_columns) == 4);
  CHECK(std::ranges::count(stages, Stage::each_block) == 7);
  lay_out_arena(plan);
  CHECK(plan.arena_bytes == 0);
}

TEST_CASE("scores are laid out so that their maximum runs along the finest axis") {
  const auto text_for = [](const weft::Shape& maxima) {
    SampleProgram sample;
    const Value keys = sample.argument({64, 1, 2}), queries = sample.argument({1, 32, 2});
    const Value scores = sample.product({64, 32, 2}, {64, 32, 1}, keys, queries);
    sample.fold(op_of<ops::Max>(), maxima, scores);
    lay_out_scores(sample.program);
    return sample.text();
  };
  CHECK(text_for({1, 32, 1}) == R"(
v2[i+64*j] =:+ a0[2*i+k] * a1[2*j+k]  for i<64, j<32, k<2
v3[j] =:@^ v2[i+64*j]  for i<64, j<32
)");
  for (const weft::Shape& others : {weft::Shape{64, 1, 1}, weft::Shape{1, 1, 1}})
    CHECK(text_for(others).starts_with("\nv2[32*i+j]"));
}

TEST_CASE("the backward pass computes again the large values that follow from one") {
  SampleProgram sample;
  const Value x = sample.argument({64, 64}), y = sample.argument({64, 64});
  const Value doubled = sample.map(twice, x), grown = sample.map(exponential, doubled);
  sample.origin.backward = true;
  sample.set(y, times, doubled, grown);
  const std::string before = sample.text();
  recompute_for_gradients(sample.program, Machine());
  CHECK(sample.text() == before);
  recompute_for_gradients(sample.program, {.least_recomputed_bytes = 8 << 10});
  CHECK(sample.text() == R"(
v4[64*i+j] =: a0[64*i+j] * 2  for i<64, j<64
v5[64*i+j] =: exp(v4[64*i+j])  for i<64, j<64
a1[64*i+j] =: v4[64*i+j] * v5[64*i+j]  for i<64, j<64
)");
}

TEST_CASE("what follows a reduction point by point is its epilogue, and works in its own result") {
  SampleProgram sample;
  const Value x = sample.argument({2, 3}), y = sample.argument({2, 1});
  sample.set(y, exponential, sample.row_sums(x));
  Plan plan = merge_into_kernels(std::move(sample.program));
  CHECK(text_of(plan) == R"(
for i<2:
  v2[i] =: 0
  for j<3:
    v2[i] =+ a0[3*i+j]
  a1[i] =: exp(v2[i])
)");
  remove_dead_stores(plan);
  CHECK(text_of(plan) == R"(
for i<2:
  a1[i] =: 0
  for j<3:
    a1[i] =+ a0[3*i+j]
  a1[i] =: exp(a1[i])
)");
}

TEST_CASE("a statement that reads in another order starts a kernel of its own") {
  SampleProgram sample;
  const Value x = sample.argument({4}), y = sample.argument({4});
  sample.set(x, twice, x);
  sample.set(y, same, sliced(x, 0, {.step = -1}));
  CHECK(kernels_of(sample).kernels.size() == 2);
}

TEST_CASE(
    "kernels that pass large rows to each other become a region, whose values are per block") {
  SampleProgram sample;
  const Value x = sample.argument({64, 64}), y = sample.argument({64, 64});
  const Value grown = sample.map(exponential, x);
  sample.set(y, over, grown, sample.row_sums(grown));
  Plan plan = kernels_of(sample);
  Blocking large_blocks = small_blocks;
  large_blocks.least_bytes = 1 << 20;
  form_regions(plan, large_blocks);
  CHECK(plan.regions.empty());
  form_regions(plan, small_blocks);
  REQUIRE(plan.regions.size() == 1);
  CHECK(plan.regions[0].end == 3);
  CHECK(plan.regions[0].rows.block == 4);
  CHECK(plan.buffers[grown.buffer].is_per_block);
}

TEST_CASE("a mask compares floats from a table of indices") {
  SampleProgram sample;
  const Value y = sample.argument({32, 32});
  Loop loop(sample, y.shape);
  const Term row = loop.index({1, 0});
  loop.store(y, row < loop.index({0, 1}));
  Plan plan = kernels_of(sample);
  tabulate_indices(plan);
  CHECK(text_of(plan) == "\nfor i<32, j<32:\n  a0[32*i+j] =: a1[i] < a1[j]\n");
  CHECK(read_cell(Type::f32, plan.own_arguments[1].storage->memory, 31).as<float>() == 31);
}

TEST_CASE("a large value takes the place of the one that it is the last to read") {
  SampleProgram sample;
  const Value x = sample.argument({64, 64}), y = sample.argument({64, 1});
  const Value grown = sample.map(exponential, x);
  sample.set(y, same, sample.row_sums(sample.map(over, grown, sample.row_sums(grown))));
  Plan plan = kernels_of(sample), apart = plan;
  overwrite_dead_values(plan, small_caches);
  lay_out_arena(plan);
  lay_out_arena(apart);
  CHECK(plan.arena_bytes < 2 * 64 * 64 * 4);
  CHECK(apart.arena_bytes > 2 * 64 * 64 * 4);
}

TEST_CASE("a large result goes past the caches, unless its kernel reads it too") {
  SampleProgram sample;
  const Value x = sample.argument({64, 64}), y = sample.argument({64, 64});
  sample.set(y, twice, x);
  sample.set(x, exponential, x);
  Plan plan = kernels_of(sample);
  mark_streamed_buffers(plan, small_caches);
  CHECK(plan.buffers[y.buffer].bypasses_cache);
  CHECK(!plan.buffers[x.buffer].bypasses_cache);
}

}  // namespace
}  // namespace plan_checks
