#include "kernels/hip/runtime/compiler.hpp"
#include "dsl/core/fail.hpp"

#include <memory>
#include <optional>
#include <string_view>
#include <utility>

namespace weft::detail::hip {
namespace {

/// hipRTC 6.3 crashes on an architecture that it doesn't know, and has no list of them. Its back
/// end, Comgr, has one, and is loaded once a program has been created.
void require_known_architecture(const Library& hiprtc, const std::string& architecture) {
  const std::optional<Library> comgr =
      hiprtc.has(calls::count_isas)
          ? hiprtc
          : Library::loaded(
                Vendor::amd,
                {"Comgr", "", {"libamd_comgr.so.3", "libamd_comgr.so.2", "libamd_comgr.so"}});
  if (!comgr) return;
  // Its names are like amdgcn-amd-amdhsa--gfx90a, and ours may go on with ":xnack-".
  const std::string ending = "--" + architecture.substr(0, architecture.find(':'));
  std::size_t count = 0;
  (*comgr)(calls::count_isas, &count);
  for (std::size_t index = 0; index < count; ++index) {
    const char* name = nullptr;
    (*comgr)(calls::isa_name, index, &name);
    if (std::string_view(name).ends_with(ending)) return;
  }
  fail("the hipRTC {} doesn't know {}: install a newer ROCm, whose folder ROCM_PATH can name",
       hiprtc.file().string(), architecture);
}

}  // namespace

/// Products and sums aren't fused, so a value has the same bits in every kernel that computes it.
/// The gradient of a maximum depends on that.
std::vector<std::string> options_for(const Target& target) {
  std::vector<std::string> options{"--gpu-architecture=" + compiler_for(target).architecture,
                                   "-std=c++17", "-w", fmt::format("-DWEFT_WAVE={}", target.wave)};
  if (target.vendor == Vendor::amd) options.insert(options.end(), {"-O3", "-ffp-contract=off"});
  if (target.vendor == Vendor::nvidia) options.emplace_back("--fmad=false");
  return options;
}

Compiled compile_for(const Target& target, const std::string& source, bool reports) {
  const Compiler& chosen = compiler_for(target);
  const Library& compiler = chosen.library;
  std::vector<std::string> options = options_for(target);
  if (reports && target.vendor == Vendor::nvidia) options.emplace_back("--ptxas-options=-v");
  std::vector<const char*> words;
  for (const std::string& option : options) words.push_back(option.c_str());

  calls::Handle program = nullptr;
  compiler(calls::create_program, &program, source.c_str(), "weft.hip", 0, nullptr, nullptr);
  const auto destroy = [&](void* made) { compiler.attempt(calls::destroy_program, &made); };
  const std::unique_ptr<void, decltype(destroy)> owner(program, destroy);
  if (target.vendor == Vendor::amd) require_known_architecture(compiler, target.architecture);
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
    fail(
        "the kernels don't compile for {}: {} gave {}. If the log quotes the hip text of an op of "
        "yours, correct that; otherwise try a newer {} than {}\n{:.4000}",
        target.architecture, compiler.name_of(calls::compile), status, compiler.title(),
        compiler.file().string(), log);
  }
  if (chosen.makes_ptx) return {fetch(calls::ptx_size, calls::ptx), std::move(log)};
  return {fetch(calls::image_size, calls::image), std::move(log)};
}

}  // namespace weft::detail::hip
