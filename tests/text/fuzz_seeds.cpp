#include <doctest/doctest.h>

#include "fuzz/targets.hpp"

TEST_CASE("each fuzz target accepts its seeds") {
  for (const weft::fuzz::Target& target : weft::fuzz::targets()) {
    for (const std::string& seed : target.seeds) {
      CAPTURE(seed);
      CHECK_NOTHROW(target.read(seed));
    }
  }
}
