// Chooses among the instruction sets that the kernels were compiled for.
#include <weft/core/error.hpp>
#include "kernels/cpu/isa_parts.hpp"

#include <fmt/format.h>
#include <hwy/targets.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <cstdlib>
#include <string>
#include <vector>

namespace weft::detail::cpu {

std::span<const InstructionSet* const> instruction_sets() {
  static const std::vector<const InstructionSet*> supported = [] {
    std::vector<const InstructionSet*> sets;
#ifdef __x86_64__
    const std::int64_t targets = hwy::SupportedTargets();

#ifndef WEFT_WITHOUT_AVX512
    if ((targets & HWY_AVX3) != 0) sets.push_back(&avx512::instructions);
#endif
    if ((targets & HWY_AVX2) != 0) sets.push_back(&avx2::instructions);
#endif
    sets.push_back(&baseline::instructions);
    return sets;
  }();
  return supported;
}

#ifdef __x86_64__
// Highway 1.0 asks for none of these alone.
bool has_extension(Extension extension) {
  static const std::array present = [] {
    unsigned first[4] = {}, second[4] = {};
    __get_cpuid_count(7, 0, first, first + 1, first + 2, first + 3);
    if (first[0] >= 1) __get_cpuid_count(7, 1, second, second + 1, second + 2, second + 3);
    constexpr unsigned avx_vnni = 1U << 4U, avx512_vnni = 1U << 11U, avx512_bf16 = 1U << 5U;
    return std::array{second[0] & avx_vnni, first[2] & avx512_vnni, second[0] & avx512_bf16};
  }();
  return present[static_cast<std::size_t>(extension)] != 0;
}
#endif

const InstructionSet& instruction_set_named(std::string_view name) {
  std::string choices;
  for (const InstructionSet* set : instruction_sets()) {
    if (name.empty() || name == set->name) return *set;
    choices += fmt::format("{}{}", choices.empty() ? "" : ", ", set->name);
  }
  throw Error(
      fmt::format("WEFT_ISA is \"{}\", but the choices on this processor are {}", name, choices));
}

const InstructionSet& instruction_set() {
  static const InstructionSet* const chosen = [] {
    const char* const name = std::getenv("WEFT_ISA");
    return &instruction_set_named(name == nullptr ? "" : name);
  }();
  return *chosen;
}

}  // namespace weft::detail::cpu
