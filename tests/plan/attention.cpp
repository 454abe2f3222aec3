// Attention runs in blocks, however it is spelt, and stores nothing as large as its scores.
#include "support/attentions.hpp"
#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

using Values = Tensor<double>;

double temporaries_of(const Routine& routine) {
  const std::string listing = explain(routine);
  return std::stod(listing.substr(listing.find(", ") + 2));
}

template <class T = float>
Tensor<T> sequences(std::string_view name, std::string_view length, int heads) {
  return param(std::string(name), zeros<T>(Shape(fmt::format("1,{}|{},16", length, heads))));
}

template <class T>
void require_linear_memory(Spelling spelling, int heads, int key_heads) {
  const auto temporaries = [&](std::string_view length, bool trains) {
    const Tensor<T> y = attention_of(spelling, sequences<T>("q", length, heads),
                                     sequences<T>("k", length, key_heads),
                                     sequences<T>("v", length, key_heads), true);
    return temporaries_of(compile(trains ? backprop(sin(y)) : forward(y)));
  };
  INFO("spelling ", static_cast<int>(spelling), " with ", heads, " and ", key_heads, " heads");
  CHECK(temporaries("4099", false) <= 4.1 * temporaries("1024", false));
  CHECK(temporaries("4099", true) <= 4.1 * temporaries("1024", true));
}

}  // namespace

TEST_CASE("the memory of attention and its gradients grows as the length does") {
  for (int spelling = 0; spelling < spelling_count; ++spelling) {
    require_linear_memory<float>(static_cast<Spelling>(spelling), 1, 1);
    require_linear_memory<float>(static_cast<Spelling>(spelling), 3, 1);
  }
  require_linear_memory<float>(Spelling::attend, 8, 8);
  require_linear_memory<bf16>(Spelling::attend, 1, 1);
}

TEST_CASE("so does that of plain matrices, and of heads that are written one by one") {
  const Tensor<float> x = param("x", zeros({4096, 32}));
  Tensor<float> y = x;
  for (int head = 0; head < 6; ++head) {
    const Tensor<float> own = sin(x + head);
    y = y + einsum<"st,td->sd">(nn::softmax(einsum<"sd,td->st">(own, own)), own);
  }
  CHECK(temporaries_of(compile(backprop(sin(y)))) < 4096 * 4096 * sizeof(float) / 2);
}

TEST_CASE("so does that of attention with dropout, which drops the same weights in blocks") {
  const auto attention = [](std::string_view length) {
    set_seed(1);
    nn::Pass pass{nn::Mode::training};
    const Values x = param("x", random_normal<double>(Shape(fmt::format("{},2", length)), 1));
    const Values weights = nn::softmax(einsum<"sd,td->st">(x, x));
    return Values(sin(einsum<"st,td->sd">(nn::Dropout("drop", 0.3)(weights, pass), x)));
  };
  CHECK(temporaries_of(compile(backprop(attention("4096")))) < 4096 * 4096 / 4);
  const auto gradient = [&](Device device) {
    const Values y = attention("400");
    run(backprop(y), device);
    return parameters(y)[0].grad();
  };
  CHECK(distance(gradient(Device::cpu()), gradient(Device::reference())) < 1e-10);
}

TEST_CASE("attention in blocks and its gradients match the reference") {
  int running = 0, spelling = 0;
  for_all(spelling_count, [&] {
    const int heads = pick(1, 2), queries = pick(100, 140), keys = pick(1030, 1100);
    const auto drawn = [](const char* name, int length, int count) {
      return param(name, random_normal<double>(Shape(fmt::format("1,{}|{},2", length, count))));
    };
    // Large scores make the running maximum matter.
    const Values q = drawn("q", queries, heads), k = drawn("k", keys, pick(1, heads)),
                 v = pick(0, 1) == 0 ? k : drawn("v", keys, static_cast<int>(k.shape()[2]));
    const Values y = sin(attention_of<double>(static_cast<Spelling>(spelling++ % spelling_count),
                                              q * 30, k, v, false));
    const auto outcome = [&](Device device) {
      run(backprop(y), device);
      return std::array<Array<double>, 2>{y.value() + q.grad(), k.grad() + 2 * v.grad()};
    };
    const std::string listing = explain(compile(backprop(y)));
    running += listing.find("with a running maximum") != std::string::npos ? 1 : 0;
    const auto fast = outcome(Device::cpu()), plain = outcome(Device::reference());
    demand(distance(fast[0], plain[0]) < 1e-9 && distance(fast[1], plain[1]) < 1e-9, listing);
  });
  CHECK(running > 0);
}

TEST_CASE("a running maximum gives what a whole row does, where scores are hidden or not finite") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Values q = constant(random_normal<double>({100, 2}, 1)),
               k = constant(random_normal<double>({1400, 2}, 2));
  // Rows that see only the last keys, that see none, that see equally little, and that have an ∞.
  const Array<double> biases = zeros<double>({100, 1400});
  const auto set = [&](int row, Range keys, double bias) {
    assign<"=:">(slice(select(biases, 0, row), 0, keys), bias);
  };
  set(0, {0, 1390}, -infinity);
  set(1, {}, -infinity);
  set(2, {}, std::numeric_limits<double>::lowest());
  set(3, {1200, 1201}, infinity);
  const Values y =
      einsum<"st,td->sd">(nn::softmax(einsum<"sd,td->st">(q, k) + constant(biases)), k);
  CHECK(explain(compile(forward(y))).find("with a running maximum") != std::string::npos);
  const auto outcome = [&](Device device) {
    run(forward(y), device);
    return eval(where(y.value() == y.value(), y.value(), 9));
  };
  const Array<double> plain = outcome(Device::reference());
  CHECK(distance(outcome(Device::cpu()), plain) < 1e-12);
  CHECK(plain(1, 0) == 9);
  CHECK(plain(2, 0) != 9);
}

TEST_CASE("attention with run-time lengths runs in the same blocks as with fixed ones") {
  const auto model = [](const Values& x, const Values& w) {
    const Values turned = mul(x, w);
    return sum(sin(nn::attend(turned, x, turned, nn::sees_the_past)));
  };
  const Array<double> all = random_normal<double>("2,600|1,2", 1);
  const Values x = input<double>("x", "b<=2,t<=600|1,2"), w = param("w", ones<double>({1, 2}));
  const Values loss = model(x, w);
  const Routine routine = compile(backprop(loss));
  CHECK(temporaries_of(routine) < 600 * 600);
  x.set(all);
  for (const auto& [batch, length] : {std::pair(1, 530), {2, 97}, {2, 1}}) {
    routine.set_length("b", batch);
    routine.set_length("t", length);
    routine();
    const Array<double> gradient = 1 * w.grad();
    const Values fixed = model(constant(slice(slice(all, 0, {0, batch}), 1, {0, length})), w);
    run(backprop(fixed), Device::reference());
    CHECK(distance(loss.value(), fixed.value()) < 1e-10);
    CHECK(distance(gradient, w.grad()) < 1e-10);
  }
}

TEST_CASE("weights that are repeated, overlap or are rounded coarsely are no softmax") {
  const Values x = param("x", random_normal<double>({1, 5, 4}, 1));
  const auto agrees = [&](auto formula) {
    const Values e = exp(x - amax(x, -1, Reduced::keep)), totals = sum(e, -1, Reduced::keep);
    const Values y = formula(e, totals), opaque = formula(e, totals + 0.0 * sum(x));
    run(backprop(sin(opaque)), Device::reference());
    const Array<double> expected = 1 * x.grad();
    run(backprop(sin(y)));
    const Array<double> gradient = 1 * x.grad();
    return distance(gradient, expected) < 1e-12 && distance(eval(y), eval(opaque)) < 1e-12;
  };
  const Values v = constant(random_normal<double>({3, 4, 2}, 2));
  CHECK(agrees([](Values e, Values totals) { return expand(e, {3, 5, 4}) / totals; }));
  CHECK(agrees([](Values e, Values totals) { return e / expand(totals, {3, 5, 4}); }));
  CHECK(agrees([&](Values e, Values totals) {
    return einsum<"hst,htd->hsd">(copy(expand(e / totals, {3, 5, 4})), v);
  }));
  CHECK(agrees([](Values e, Values totals) {
    return unfold(slice(e, 2, {0, 3}), 2, {2}) / unsqueeze(totals, 3);
  }));

  const Tensor<float> even = nn::softmax(constant(zeros({8, 4000})));
  const Tensor<float> coarse = cast<float>(cast<f8e4m3>(even));
  CHECK(eval(einsum<"st,td->sd">(coarse, constant(ones({4000, 2}))))(0, 0) == 0);
}

TEST_CASE("a shift that isn't each row's maximum stays the user's") {
  const Values rows = constant(reshape(arange<double>(5) * -400, {5, 1})),
               x = constant(random_normal<double>({5, 7}, 1)) + rows;
  const Values e = exp(x - minimum(amax(x), rows));
  const Values y =
      einsum<"st,td->sd">(e / sum(e, -1, Reduced::keep), constant(ones<double>({7, 3})));
  CHECK(distance(eval(y), ones<double>({5, 3})) < 1e-12);
}

TEST_CASE("a gradient sees a state as it was, though scores are folded into it later") {
  const auto gradient = [](Device device) {
    const Values q = param("q", random_normal<double>({400, 2}, 1));
    const Values best = state<double>("best", Shape{400}), scores = einsum<"sd,td->st">(q, sin(q));
    run({backprop(sin(maximum(scores, best))), assign<"=:@^">(best, scores)}, device);
    return q.grad();
  };
  CHECK(distance(gradient(Device::cpu()), gradient(Device::reference())) < 1e-10);
}

TEST_CASE("a softmax's own derivative is that of its parts") {
  const Values x = param("x", random_normal<double>({5, 7}, 1)),
               v = param("v", random_normal<double>({7, 3}, 2));
  for (const bool reads_weights_again : {false, true}) {
    const auto gradients = [&](const Values& weights) {
      Values y = sum(sin(einsum<"st,td->sd">(weights, v)));
      if (reads_weights_again) y = y + sum(cos(3 * weights));
      run(backprop(y));
      return eval(x.grad() + sum(v.grad(), 1));
    };
    // No rule sees this as a softmax.
    const Values in_parts = exp(x - log(sum(exp(x), -1, Reduced::keep)));
    CHECK(distance(gradients(nn::softmax(x)), gradients(in_parts)) < 1e-13);
  }
}

TEST_CASE("blocks skip what positions hide in each call, whatever those are") {
  int turn = 0;
  for_all(3, [&] {
    // A cache's mask, one with an offset and fixed extents, and a window over blocks of columns.
    const int kind = turn++ % 3, rows = pick(100, 130), keys = kind == 2 ? 1100 : pick(350, 400),
              offset = kind == 1 ? pick(-5, 5) : 0, window = pick(1, 90);
    const bool has_lengths = kind != 1;
    const Values q = input<double>("q",
                                   Shape(fmt::format("{}{}|4,2", has_lengths ? "n<=" : "", rows))),
                 k = param("k", random_normal<double>(Shape(fmt::format("{}|1,2", keys)), 1));
    const Tensor<int> positions = input<int>("positions", Shape(q.shape().batch(), {}, {}));
    const auto is_past = [&](const auto& scores) {
      return axis_index(scores, -1) + offset <= positions;
    };
    const auto is_near = [&](const auto& scores) {
      return positions - axis_index(scores, -1) < window;
    };
    const Values y = kind == 2 ? Values(sin(nn::attend(q, k, k, nn::sees_both(is_past, is_near))))
                               : Values(sin(nn::attend(q, k, k, is_past)));
    const Routine fast = compile(backprop(y), Device::cpu()),
                  plain = compile(backprop(y), Device::reference());
    const std::string listing = explain(fast);
    demand(listing.find("a mask of positions") != std::string::npos, listing);
    for (const int first : {pick(-60, 0), pick(1, keys)}) {
      const int count = has_lengths ? pick(50, rows) : rows;
      const Array<int> given = arange<int>(first, first + count);
      given.set_at({pick(0, count - 1)}, pick(0, 1) == 0 ? pick(0, keys) : 1 << 30);
      positions.set(given);
      q.set(random_normal<double>({count, 4, 2}, first));
      plain();
      const Array<double> expected = 1 * y.value(), gradient = 1 * k.grad();
      fast();
      demand(distance(y.value(), expected) < 1e-12 && distance(k.grad(), gradient) < 1e-10,
             listing);
    }
    const std::int64_t before = allocation_count();
    fast();
    demand(allocation_count() == before, "it allocates");
  });
}

TEST_CASE("a listing claims no skipping for a mask whose positions can't be followed") {
  const Tensor<float> x = input("x", "400|2,2");
  const Tensor<int> positions = input<int>("positions", "400|");
  const auto is_at = [&](const auto& scores) { return axis_index(scores, -1) == positions; };
  const std::string listing = explain(compile(forward(nn::attend(x, x, x, is_at)), Device::cpu()));
  CHECK(listing.find("in blocks of") != std::string::npos);
  CHECK(listing.find("skipping") == std::string::npos);
}

TEST_CASE("values that positions hide from a whole block aren't read") {
  const Array<float> values = ones("400|1,2");
  values.set_at({399, 0, 0}, not_a_number);
  const Tensor<float> keys = constant(ones("400|2,2"));
  const Tensor<int> positions = input<int>("positions", "400|");
  const Tensor<float> y =
      nn::attend(keys, keys, expand(constant(values), keys.shape()),
                 [&](const auto& scores) { return axis_index(scores, -1) <= positions; });
  const Routine routine = compile(forward(y), Device::cpu());
  for (const int last : {300, 399}) {
    positions.set(minimum(arange<int>(400), last));
    routine();
    CHECK(std::isnan(y.value()(399, 0, 0)) == (last == 399));
  }
}
