// Chooses the next token from its logits.
#pragma once
#include <weft/nn.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace samples {

struct Sampling {
  /// At 0 it takes the likeliest.
  double temperature = 0;
  /// It draws from so many of the likeliest, and of those from the fewest that have this share.
  int top_k = std::numeric_limits<int>::max();
  double top_p = 1;

  void check() const {
    if (!std::isfinite(temperature) || temperature < 0)
      throw weft::Error("the temperature must be a number of at least 0");
    if (!(top_p > 0 && top_p <= 1)) throw weft::Error("top-p must be above 0 and at most 1");
  }

  int choose(const weft::Array<float>& logits) const {
    using namespace weft;
    if (temperature == 0) return static_cast<int>(argmax(logits).item());
    const auto [best, tokens] = weft::top_k(logits, std::min<std::int64_t>(top_k, logits.size()));
    const Array<float> sorted = best;
    const Array<double> totals =
        cumsum(nn::softmax((cast<double>(sorted) - sorted(0)) / temperature), 0);
    const auto place_of = [&](double total) {
      return std::min(static_cast<std::int64_t>(sum(totals < total).item()), totals.size() - 1);
    };
    const double drawn = totals(place_of(top_p)) * random_uniform<double>({}).item();
    return static_cast<int>(Array<std::int64_t>(tokens)(place_of(drawn)));
  }
};

}  // namespace samples
