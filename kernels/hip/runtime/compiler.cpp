#include <weft/internal/core/fail.hpp>
#include <weft/internal/gpu/compiler.hpp>

#include <memory>
#include <utility>

namespace weft::detail::gpu {

/// Products and sums aren't fused, so a value has the same bits in every kernel that computes it.
/// The gradient of a maximum depends on that.
std::vector<std::string> options_for(const Target& target) {
  std::vector<std::string> options{"--gpu-architecture=" + target.architecture, "-std=c++17", "-w",
                                   fmt::format("-DWEFT_WAVE={}", target.wave)};
  if (target.vendor == Vendor::amd) options.insert(options.end(), {"-O3", "-ffp-contract=off"});
  if (target.vendor == Vendor::nvidia) options.emplace_back("--fmad=false");
  return options;
}

Compiled compile_for(const Target& target, const std::string& source, bool reports) {
  const Library& compiler = Library::compiler(target.vendor);
  std::vector<std::string> options = options_for(target);
  if (reports && target.vendor == Vendor::nvidia) options.emplace_back("--ptxas-options=-v");
  std::vector<const char*> words;
  for (const std::string& option : options) words.push_back(option.c_str());

  calls::Handle program = nullptr;
  compiler(calls::create_program, &program, source.c_str(), "weft.hip", 0, nullptr, nullptr);
  const auto destroy = [&](void* made) { compiler.attempt(calls::destroy_program, &made); };
  const std::unique_ptr<void, decltype(destroy)> owner(program, destroy);
  const auto fetch = [&](const auto& size_call, const auto& text_call) {
    std::size_t size = 0;
    compiler(size_call, program, &size);
    std::string text(size, '\0');
    if (size > 0) compiler(text_call, program, text.data());
    return text;
  };

  const int status =
      compiler.attempt(calls::compile, program, static_cast<int>(words.size()), words.data());
  std::string log = fetch(calls::log_size, calls::log);
  std::erase(log, '\0');
  if (status != 0) {
    fail("the kernels don't compile for {}: {} gave {}\n{:.4000}", target.architecture,
         compiler.name_of(calls::compile), status, log);
  }
  return {fetch(calls::image_size, calls::image), std::move(log)};
}

}  // namespace weft::detail::gpu
