// Draws noisy readings of a curve from a known Gaussian process, and finds that process again by
// the gradient of their likelihood.
#include <weft/linalg.hpp>
#include <weft/nn.hpp>
#include <weft/view/plot.hpp>
#include <weft/view/progress.hpp>

#include <fmt/format.h>

#include <cmath>

#include "command_line.hpp"

using namespace weft;

namespace {

using Values = Tensor<double>;

constexpr std::int64_t count = 300;
constexpr double true_length = 0.7, true_noise = 0.2, span = 20;

/// Its three numbers are positive, so their logarithms are what is learnt.
struct Process {
  Process(double length, double size, double noise)
      : log_length(param("length", scalar(std::log(length)))),
        log_size(param("size", scalar(std::log(size)))),
        log_noise(param("noise", scalar(std::log(noise)))) {}

  /// Of the curve at each of `a` with the curve at each of `b`.
  Values covariance(const Array<double>& a, const Array<double>& b) const {
    return exp(2 * log_size - pow((unsqueeze(a, 1) - b) / exp(log_length), 2) / 2);
  }
  /// Cholesky's factor of the covariance of readings.
  Values root_for(const Array<double>& places) const {
    return cholesky(covariance(places, places) +
                    mul(exp(2 * log_noise), eye<double>(places.size())));
  }

  Values log_length, log_size, log_noise;
};

void require_near(const char* name, const Values& logarithm, double truth) {
  const double found = std::exp(logarithm.value().item());
  fmt::print("{}: {:.3f}, and truly {}\n", name, found, truth);
  if (!(std::abs(found / truth - 1) < 0.2))
    throw Error(fmt::format("the {} is more than a fifth off; take more steps", name));
}

void sample(int steps) {
  const Array<double> places = span * random_uniform<double>({count}),
                      white = random_normal<double>({count});
  const Array<double> readings =
      eval(einsum<"ij;j=>i">(Process(true_length, 1, true_noise).root_for(places), white));

  const Process process(2, 2, 1);
  const Values root = process.root_for(places), whitened = solve_triangular(root, readings);
  // The readings' negative log-likelihood, but for a constant.
  const Values loss = sum(mul(whitened, whitened)) / 2 + sum(log(einsum<"ii=>i">(root)));
  const nn::StepCounter counter;
  const Tensor<double> rate = nn::cosine_decay(counter, {.peak = 0.2, .steps = steps});
  const Routine step =
      compile({backprop(loss), nn::adam(parameters(loss), {.rate = rate, .beta2 = 0.9}),
               counter.advance()});
  Progress bar("fitting", steps);
  for (int i = 0; i < steps; ++i) {
    step();
    bar.step(fmt::format("loss {:.2f}", loss.value().item()));
  }
  bar.finish();

  const Array<double> line = linspace<double>(0, span, 200);
  const Values shared = solve_triangular(root, process.covariance(places, line));
  const Array<double> middle = eval(einsum<"ij;i=>j">(shared, whitened)),
                      doubt =
                          2 * eval(sqrt(exp(2 * process.log_size) - sum(mul(shared, shared), 0)));
  print(Plot("the curve, and two deviations either way")
            .scatter("readings", places, readings)
            .line("above", line, middle + doubt)
            .line("below", line, middle - doubt)
            .line("mean", line, middle));
  require_near("length", process.log_length, true_length);
  require_near("noise", process.log_noise, true_noise);
}

}  // namespace

int main(int argc, char** argv) {
  int steps = 80;
  return samples::run_sample(argc, argv, "Fits a Gaussian process by its likelihood's gradient.",
                             {{"STEPS", &steps, "Steps of the fit"}}, [&] { sample(steps); });
}
