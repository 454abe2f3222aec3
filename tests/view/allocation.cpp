// The printers and the tracer when memory runs out.
#include <sstream>

#include "../support/checks.hpp"

using namespace weft;
using namespace checks;

TEST_SUITE_BEGIN("allocation");

TEST_CASE("a printer that runs out of memory leaves the graph as it was") {
  const Tensor<float> w = param("w", {.out = {2}}), y = relu(w * input("x", "n|3"));
  const Tensor<float> open = param("open"), sum = y + open;
  const std::function<std::string()> printers[] = {
      [&] { return to_string(sum, {.assignments = true}); }, [&] { return to_dot(sum); }};
  for (const auto& printer : printers) {
    std::int64_t count = -allocation_count();
    const std::string expected = printer();
    count += allocation_count();
    const auto step = 1 + static_cast<std::int64_t>(static_cast<double>(count) / 40 / effort());
    for (std::int64_t allowed = 0; allowed < count / 10 * 9; allowed += step) {
      CAPTURE(allowed);
      REQUIRE(runs_out_of_memory(allowed, printer));
    }
    CHECK(printer() == expected);
  }
  // Nothing of the trial inference, which gave it shape 2, has stayed.
  const Tensor<float> wider = open + input("z", "5,2");
  CHECK(shape_text(open) == "5,2");
}

TEST_CASE("a context closes when its heading can't be written") {
  std::ostringstream log;
  const Trace trace(log);
  std::int64_t allowed = 0;
  while (runs_out_of_memory(allowed, [] { const Context scope("a layer with a long name"); })) {
    ++allowed;
    CHECK_ERROR("no context is open", pop_context());
  }
  CHECK(allowed > 2);
}

TEST_SUITE_END();
