// Writes that no faster way suits still run in tiles.
#include "support/exact.hpp"

using namespace weft;
using namespace checks;

TEST_CASE("a padded window of too many boxes is clipped row by row") {
  for_all(1, [] {
    const Tensor<float> x = constant(cast<float>(random_array({66, 66}, 1)));
    const Tensor<float> y = einmax<"y=+i,x=+j=>y,x">(x, dim<"i">(65), dim<"j">(65)) + 1;
    const Routine routine = compile(forward(y));
    routine();
    demand(mentions(explain(routine), "in order"), explain(routine));
    const Array<float> values = x.value(), found = y.value();
    for (int turn = 0; turn < 40; ++turn) {
      const int row = pick(0, 65), column = pick(0, 65);
      const auto around = [](int at) { return Range{std::max(at - 32, 0), std::min(at + 33, 66)}; };
      demand(found(row, column) ==
                 amax(slice(slice(values, 0, around(row)), 1, around(column))).item() + 1,
             fmt::format("at {}, {}", row, column));
    }
  });
}

TEST_CASE("folds that don't reassociate keep their order, within bounds too") {
  for_all(10, [] {
    const int rows = pick(1, 6), columns = pick(3, 40);
    const Array<double> start = whole_numbers<double>({columns});
    const Tensor<double> sums = state<double>("sums", Shape{columns});
    const Tensor<double> terms = exact_constant<double>({rows, columns}) / 16 + 1;
    const Code code{assign<"=:">(sums, constant(start)), assign<"=/", "ij=>j">(sums, terms),
                    assign<"=/", "i,j=+k=>j">(sums, terms, dim<"k">(3))};
    const std::string listing = demand_as_reference(code, [&] { return sums.value().to_vector(); });
    demand(mentions(listing, "in order"), listing);
  });
}
