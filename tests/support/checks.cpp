#include "support/checks.hpp"

#include <pthread.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>
#include <sstream>

namespace checks {

using namespace weft;

Array<double> random_array(const Shape& shape, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  return tabulate<double>(shape, [&](auto /*index*/) {
    return std::ldexp(static_cast<double>(random() >> 11U), -51) - 2;
  });
}

double distance(const Array<double>& got, const Array<double>& expected) {
  if (got.shape() != expected.shape()) return inf;
  const Doubles a = got.to_vector(), b = expected.to_vector();
  double error = 0, scale = 1;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]))) {
      scale = std::isfinite(b[i]) ? std::max(scale, std::abs(b[i])) : scale;
      continue;
    }
    if (!std::isfinite(a[i] - b[i])) return inf;
    error = std::max(error, std::abs(a[i] - b[i]));
    scale = std::max(scale, std::abs(b[i]));
  }
  return error / scale;
}

std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

double gradient_error(const Tensor<double>& y) {
  const Tensor<double> loss = sum(mul(y, constant(random_array(y.shape(), 99))));
  const Routine evaluate = compile(forward(loss));
  const std::vector<Tensor<double>> params = parameters<double>(loss);
  std::vector<Array<double>> slopes;
  for (const Tensor<double>& p : params) {
    const Array<double> values = p.value(), slope = zeros<double>(values.shape());
    const auto loss_at = [&](double* element, double step) {
      const double kept = std::exchange(*element, *element + step);
      p.set(values);
      *element = kept;
      evaluate();
      return loss.value().item();
    };
    constexpr double step = 1e-6;
    for (std::int64_t i = 0; i < values.size(); ++i) {
      slope.data()[i] =
          (loss_at(values.data() + i, step) - loss_at(values.data() + i, -step)) / (2 * step);
    }
    p.set(values);
    slopes.push_back(slope);
  }
  double worst = params.empty() ? inf : 0;
  for (const Device device : {Device::cpu(), Device::reference()}) {
    for (const Tensor<double>& p : params) p.set_grad(full<double>(p.shape(), not_a_number));
    run(backprop(loss), device);
    for (std::size_t i = 0; i < params.size(); ++i)
      worst = std::max(worst, distance(params[i].grad(), slopes[i]));
  }
  return worst;
}

void on_small_stack(std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 << 10);
  pthread_t thread{};
  const auto call = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  REQUIRE(pthread_create(&thread, &attributes, call, &work) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

double effort() {
  const char* given = std::getenv("WEFT_TEST_EFFORT");
  return given != nullptr ? std::strtod(given, nullptr) : 1;
}

void for_all(int cases, const std::function<void()>& property) {
  rc::detail::TestParams params;
  params.seed = 1;
  params.maxSuccess = static_cast<int>(std::ceil(cases * effort()));
  const rc::detail::TestResult result =
      rc::detail::checkTestable([&] { property(); }, rc::detail::TestMetadata(), params);
  std::ostringstream report;
  printResultMessage(result, report);
  CHECK_MESSAGE(result.is<rc::detail::SuccessResult>(), report.str());
}

int pick(int low, int high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

void demand(bool holds, const std::string& message) {
  if (!holds) RC_FAIL(message);
}

Array<double> strided_copy(const Array<double>& values) {
  const Shape shape = values.shape();
  if (shape.rank() == 0 || pick(0, 1) == 0) return values;
  const int axis = pick(0, shape.rank() - 1);
  Array<double> view;
  switch (pick(0, 2)) {
    case 0: view = flip(copy(values), axis); break;
    case 1: view = select(stack({values, values}, -1), -1, 1); break;
    default: {
      std::vector<int> order(shape.rank());
      for (int i = 0; i < shape.rank(); ++i)
        order[i] = i == axis ? shape.rank() - 1 : i + 1 == shape.rank() ? axis : i;
      view = permute(copy(permute(values, order)), order);
    }
  }
  assign<"=:">(view, values);
  return view;
}

}  // namespace checks
