// From source text to a code object, by hipRTC or NVRTC, with a cache on disk.
#pragma once
#include "kernels/hip/runtime/inventory.hpp"

#include <string>
#include <vector>

namespace weft::detail::hip {

struct Compiler {
  Library library;
  /// What it is asked for, which is a virtual architecture if it makes PTX.
  std::string architecture;
  /// It doesn't know the GPU, so the driver finishes its work.
  bool makes_ptx = false;
};

/// Throws, with each one's reason, if none suits.
const Compiler& compiler_for(const Target& target);

struct Compiled {
  std::string image, log;
};

std::vector<std::string> options_for(const Target& target);

/// Needs no GPU. With `reports`, NVRTC's log has each kernel's registers and spills.
Compiled compile_for(const Target& target, const std::string& source, bool reports = false);

/// The image from the cache, or else compiled and put there.
std::string image_for(const Target& target, const std::string& source);

}  // namespace weft::detail::hip
