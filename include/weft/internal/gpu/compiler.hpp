// From source text to a code object, by hipRTC or NVRTC, with a cache on disk.
#pragma once
#include <weft/internal/gpu/library.hpp>

#include <string>
#include <vector>

namespace weft::detail::gpu {

struct Compiled {
  std::string image, log;
};

std::vector<std::string> options_for(const Target& target);

/// Needs no GPU. With `reports`, NVRTC's log has each kernel's registers and spills.
Compiled compile_for(const Target& target, const std::string& source, bool reports = false);

/// The image from the cache, or else compiled and put there.
std::string image_for(const Target& target, const std::string& source);

}  // namespace weft::detail::gpu
