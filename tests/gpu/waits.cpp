// The host runs ahead of the GPU: it checks its own indices, hears of the GPU's at the next wait,
// and sends inputs while kernels run.
#include <weft/nn.hpp>

#include <future>

#include "driver.hpp"

namespace on_gpu {
namespace {

int waits_in(const std::function<void()>& work) {
  const auto count = [] {
    return driver().calls["hipStreamSynchronize"] + driver().calls["hipEventSynchronize"];
  };
  const int before = count();
  work();
  return count() - before;
}

/// Adds a row of a table to its sums. The GPU moves on to the next row itself, and past the last.
struct Walk {
  Tensor<float> table = constant(reshape(arange(6), {3, 2})), sums = state("sums", zeros({1, 2}));
  Tensor<int> row = state("row", zeros<int>({1}));
  Routine step =
      compile({assign<"=+">(sums, take(table, 0, row)), assign<"=+">(row, 1)}, tested_device());

  void go(int steps) const {
    for (int i = 0; i < steps; ++i) step();
  }
};

/// Each call adds the first and the last of its input to a total, whose digits show their order.
struct Digits {
  explicit Digits(std::int64_t count) : x(input("x", Shape{count})) {}

  void add(float digit) const {
    x.set(full(x.shape(), digit));
    step();
  }

  Tensor<float> x;
  Tensor<double> total = state("total", scalar(0.0));
  Routine step = compile(
      assign<"=:">(total, 10 * total + (select(x, 0, 0) + select(x, 0, x.shape().size() - 1)) / 2),
      tested_device());
};

}  // namespace

TEST_SUITE("driver") {
  TEST_CASE("a GPT's step with new inputs and a new rate doesn't wait, and is one graph") {
    const auto train_on = [](Device device, const std::function<void(int, const Routine&)>& call) {
      set_seed(1);
      const Tensor<int> text = input<int>("text", "2,8|"), next = input<int>("next", "2,8|");
      const Tensor<double> rate = input<double>("rate", Shape{});
      const nn::Embedding tokens("tokens", 19, 16);
      const nn::TransformerBlock block("block", 16, {.heads = 2});
      const Tensor<float> loss = nn::cross_entropy(tokens.logits(block(tokens(text))), next);
      const std::vector<Tensor<float>> weights = parameters(loss);
      const Routine step = compile({backprop(loss), nn::clip_gradient_norm(weights, 1),
                                    nn::adamw(weights, {.rate = rate, .epsilon = 1e-3})},
                                   device);
      for (int i = 0; i < 4; ++i) {
        text.set(repeated<int>("2,8|", {i, 3, 18 - i}));
        next.set(repeated<int>("2,8|", {3, 18 - i, i}));
        rate.set(scalar(0.01 * (i + 1)));
        call(i, step);
      }
      next.set(repeated<int>("2,8|", {3, 19}));
      CHECK_ERROR("index 19 is outside an axis of 19", step());
      return weights[0];
    };
    Tensor<float> got;
    const int launches = driver().calls["hipGraphLaunch"];
    const auto count_graphs = [](int i, const Routine& step) {
      CHECK(calls_in("hipGraphLaunch", step) == (i > 0 ? 1 : 0));
      // The second call has given its launches to the graph.
      if (i == 1) driver().calls["hipModuleLaunchKernel"] = 0;
    };
    CHECK(waits_in([&] { got = train_on(tested_device(), count_graphs); }) == 0);
    CHECK(driver().calls["hipGraphLaunch"] == launches + 3);
    CHECK(driver().calls["hipModuleLaunchKernel"] == 0);
    const Tensor<float> expected =
        train_on(Device::reference(), [](int /*i*/, const Routine& step) { step(); });
    CHECK(distance(got.value(), expected.value()) < Batch::of_floats);
  }

  TEST_CASE("a new run-time length neither waits nor makes a new graph") {
    const Tensor<int> chosen = input<int>("chosen", "n<=8");
    const Tensor<float> total = state("total", scalar(0.F));
    const Routine add =
        compile(assign<"=+">(total, sum(take(constant(arange(10)), 0, chosen))), tested_device());
    const auto add_all = [&] {
      for (const int length : {3, 8, 1, 5}) {
        chosen.set(arange<int>(1, length + 1));
        add();
      }
    };
    CHECK(waits_in([&] { CHECK(calls_in("hipGraphInstantiateWithFlags", add_all) == 1); }) == 0);
    CHECK(total.value().item() == 6 + 36 + 1 + 15);
  }

  TEST_CASE("a bad index from the host is refused before any launch, each time, with no wait") {
    const Walk walk;
    walk.go(2);
    walk.row.set(array_of<int>({-1}));
    const auto refuse = [&] { CHECK_ERROR("index -1 is outside an axis of 3", walk.step()); };
    CHECK(waits_in(refuse) == 0);
    CHECK(calls_in("hipGraphLaunch", refuse) + calls_in("hipModuleLaunchKernel", refuse) == 0);
    CHECK(walk.sums.value().to_vector() == Floats{2, 4});
  }

  TEST_CASE("indices behind the user's pointer are checked again by each call") {
    Ints rows{1};
    const Tensor<float> taken = take(constant(arange(3)), 0, constant(view_of(rows.data(), {1})));
    const Routine routine = compile(forward(taken), tested_device());
    routine();
    rows[0] = 3;
    CHECK_ERROR("index 3 is outside an axis of 3", routine());
  }

  TEST_CASE("a bad index of the GPU's stops every routine, until the next wait reports it once") {
    const Counter counter;
    const Tensor<float> weight = param("weight", array_of({7, 8}));
    const Routine overwrite = compile(assign<"=:">(weight, 1), tested_device());
    const Walk walk;
    const auto run_past_the_end = [&] {
      counter.step();
      walk.go(6);
      counter.step();
      overwrite();
    };
    CHECK(waits_in(run_past_the_end) == 0);
    CHECK_ERROR("take: index 3 is outside an axis of 3", counter.total.value().item());
    CHECK(counter.total.value().item() == 10);
    CHECK(walk.sums.value().to_vector() == Floats{6, 9});
    CHECK(weight.value().to_vector() == Floats{7, 8});

    walk.row.set(array_of<int>({1}));
    walk.go(3);
    CHECK_ERROR("index 3 is outside", synchronise(tested_device()));
    counter.step();
    CHECK(walk.sums.value().to_vector() == Floats{12, 17});
    CHECK(counter.total.value().item() == 20);
  }

  TEST_CASE("a bad index is reported though its routine is gone, and costs no array its values") {
    Array<float> total = to_device(ones({12}), tested_device());
    Walk().go(4);
    const auto double_thrice = [&] {
      for (int i = 0; i < 3; ++i) total = total + total;
    };
    CHECK(waits_in(double_thrice) == 0);
    CHECK_ERROR("index 3 is outside", total.to_vector());
    CHECK(total.to_vector() == Floats(12, 8));
  }

  TEST_CASE("a result that a bad index may have stopped isn't copied before the verdict") {
    const Counter counter;
    Walk().go(4);
    counter.step();
    CHECK_ERROR("index 3 is outside", counter.total.value());
  }

  TEST_CASE("an array statement throws for its own bad index, and waits only for the GPU's") {
    Array<float> values = to_device(arange(3), tested_device());
    const Array<int> order = array_of<int>({2, 1, 0}),
                     there = to_device(order, tested_device()) + 1;
    CHECK(waits_in([&] { values = take(values, 0, order); }) == 0);
    CHECK_ERROR("index 3 is outside", values = take(values, 0, there));
    CHECK(values.to_vector() == Floats{2, 1, 0});
  }

  TEST_CASE("a call that waits to fill the user's memory reports a bad index, and leaves that") {
    const Array<float> counts = zeros({4});
    float* const data = counts.data();
    const Routine add_one = compile(assign<"=+">(constant(counts), 1), tested_device());
    Walk().go(4);
    CHECK_ERROR("index 3 is outside", add_one());
    data[1] = 5;
    add_one();
    CHECK(Floats(data, data + 2) == Floats{1, 6});
  }

  TEST_CASE("a thread hears of a bad index that cost it work, though another has reported it") {
    const Counter counter;
    const auto walk_too_far = [] { Walk().go(4); };
    std::async(std::launch::async, walk_too_far).get();
    counter.step();
    const Device device = tested_device();
    const auto wait = [&] { return error_of([&] { synchronise(device); }); };
    CHECK(std::async(std::launch::async, wait).get().c_str() == doctest::Contains("index 3"));
    CHECK_ERROR("index 3 is outside", counter.step());
    counter.step();
    CHECK(counter.total.value().item() == 10);
  }

  TEST_CASE("an input arrives while the last call runs, and leaves that call's alone") {
    for (const bool hurries : {false, true}) {
      driver().hurries_later_streams = hurries;
      const Digits digits(2000);
      for (int digit = 1; digit <= 3; ++digit) digits.add(static_cast<float>(digit));
      synchronise(tested_device());
      const int kernels = driver().kernels_run;
      const std::size_t arrived = driver().arrived;
      const auto add_two = [&] {
        digits.add(4);
        digits.add(5);
      };
      CHECK(waits_in(add_two) == 0);
      CHECK(driver().arrived - arrived == (hurries ? 2 * 2000 * sizeof(float) : 0));
      CHECK(driver().kernels_run == kernels);
      digits.add(6);
      CHECK(digits.total.value().item() == 123'456);
    }
    driver().hurries_later_streams = false;
  }

  TEST_CASE("when the pinned memory wraps, the last calls are still left to run") {
    // Each fills a part of the ring, which has eight.
    const Digits digits(500'000);
    const int kernels = driver().kernels_run, calls = 12;
    const auto add_all = [&] {
      for (int call = 1; call <= calls; ++call) digits.add(static_cast<float>(call % 10));
    };
    CHECK(calls_in("hipStreamSynchronize", add_all) == 0);
    CHECK(driver().kernels_run - kernels <= (calls - 8) * digits.step.kernel_count());
    CHECK(digits.total.value().item() == 123'456'789'012);
  }
}

}  // namespace on_gpu
