// libFuzzer's entry points. WEFT_FUZZ_TARGET names the target, whose seeds go to WEFT_FUZZ_CORPUS.
#include <weft/core/error.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "targets.hpp"

namespace weft::fuzz {
namespace {

const Target* chosen = nullptr;

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  const char *name = std::getenv("WEFT_FUZZ_TARGET"), *corpus = std::getenv("WEFT_FUZZ_CORPUS");
  const auto found = std::ranges::find(targets(), name != nullptr ? name : "", &Target::name);
  if (found == targets().end()) {
    std::cerr << "WEFT_FUZZ_TARGET must be one of:";
    for (const Target& target : targets()) std::cerr << ' ' << target.name;
    std::cerr << '\n';
    std::exit(2);
  }
  chosen = &*found;
  for (std::size_t i = 0; corpus != nullptr && i < chosen->seeds.size(); ++i) {
    std::ofstream(corpus + ("/seed-" + std::to_string(i)), std::ios::binary) << chosen->seeds[i];
  }
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    chosen->read({reinterpret_cast<const char*>(data), size});
  } catch (const Error& refusal) {
    if (*refusal.what() == '\0') std::abort();
  }
  return 0;
}

}  // namespace weft::fuzz
