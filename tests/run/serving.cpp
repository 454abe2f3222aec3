// One routine that serves requests of many sizes.
#include "dsl/run/plan_cache.hpp"

#include "support/checks.hpp"

using namespace weft;
using namespace checks;

TEST_CASE("a run-time length is what its input was set to, and never more") {
  const Tensor<float> x = input("x", "t<=8"), total = sum(x), fifth = select(x, 0, 4) + 0;
  const Routine routine = compile({forward(total), forward(fifth)});
  x.set(full({8}, 10));
  routine();
  x.set(ones({3}));
  routine();
  CHECK(total.value().item() == 3);
  CHECK(fifth.value().item() == 0);
  CHECK(x.value().to_vector() == Floats{1, 1, 1});
  routine.set_length("t", 2);
  routine();
  CHECK(total.value().item() == 2);
  routine.set_length("t", 4);
  CHECK_ERROR("the length t is 4, but input x was set with only 3", routine());

  const Tensor<float> y = input("y", "t<=8");
  y.set(ones({5}));
  CHECK_ERROR("set them alike", eval(x + y));
}

TEST_CASE("state that is set short keeps nothing of its last value") {
  const Tensor<float> x = state("x", Shape("t<=8"));
  x.set(full({8}, 10));
  x.set(ones({3}));
  CHECK(sum(x).item() == 3);
}

TEST_CASE("a routine drops its least recently used plan beyond max_plans") {
  const Tensor<float> x = input("x", "n"), total = sum(x);
  const Routine routine = compile(forward(total), default_device(), {.max_plans = 2});
  const auto plans_anew = [&](std::int64_t size) {
    x.set(ones({size}));
    const std::int64_t before = allocation_count();
    routine();
    const bool allocates = allocation_count() > before;
    CHECK(total.value().item() == static_cast<float>(size));
    return allocates;
  };
  for (const int size : {9, 8}) CHECK(plans_anew(size));
  CHECK(!plans_anew(9));
  CHECK(plans_anew(7));
  CHECK(!plans_anew(9));
  CHECK(plans_anew(8));
  CHECK_ERROR("at least 1", compile(forward(total), default_device(), {.max_plans = 0}));
}

TEST_CASE("by default plans hold at most 128 MB, but the last two stay") {
  struct Heavy {
    std::int64_t megabytes;
    std::int64_t held_bytes() const { return megabytes * 1'000'000; }
  };
  detail::PlanCache<std::int64_t, Heavy> cache(128'000'000);
  std::vector<std::int64_t> made;
  for (const std::int64_t size : {40, 41, 42, 40, 43, 42, 41, 500, 600, 500, 41}) {
    if (cache.find(size) == nullptr)
      cache.add(size, std::make_unique<Heavy>(Heavy{made.emplace_back(size)}));
  }
  CHECK(made == std::vector<std::int64_t>{40, 41, 42, 43, 41, 500, 600, 41});
}
