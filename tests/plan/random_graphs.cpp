// Random programs, whose fused plans must give what the reference's unfused ones do.
#include <fmt/format.h>

#include <sstream>

#include "support/random_program.hpp"

using namespace weft;
using namespace checks;

TEST_CASE("random programs give the same values fused as on the reference") {
  for_all(400, [] {
    const RandomProgram program(pick(0, 4) == 0 ? pick(17, 37) : pick(1, 9));
    const auto tuned = program.outcome(Device::cpu()),
               expected = program.outcome(Device::reference());
    for (std::size_t i = 0; i < tuned.size(); ++i) {
      if (distance(tuned[i], expected[i]) > 1e-9)
        demand(false, fmt::format("value {} of\n{}", i, explain(compile(program.code))));
    }
  });
}

TEST_CASE("in random programs, only writes at indices that are data run in order") {
  int scatters = 0;
  for_all(150, [&] {
    const RandomProgram program(pick(0, 4) == 0 ? pick(17, 37) : pick(2, 9));
    const Routine routine = compile(program.code);
    routine();
    std::istringstream listing(explain(routine));
    std::string ops;
    for (std::string line; std::getline(listing, line);) {
      if (line.find(". ") < 4) ops = line;
      if (line.find("in order") == std::string::npos) continue;
      demand(ops.find("∇take") != std::string::npos, listing.str());
      ++scatters;
    }
  });
  CHECK(scatters > 0);
}

TEST_CASE("random programs give the same bits for any number of threads") {
  for_all(8, [] {
    const RandomProgram program(pick(0, 1) == 0 ? 384 : pick(200, 260));
    const auto one = program.outcome(Device::cpu(1)),
               many = program.outcome(Device::cpu(pick(2, 3)));
    for (std::size_t i = 0; i < one.size(); ++i)
      demand(distance(one[i], many[i]) == 0, fmt::format("value {}", i));
  });
}
