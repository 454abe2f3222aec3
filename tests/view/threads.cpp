// hardening/threads.sh runs this under ThreadSanitizer.
#include <weft/view/plot.hpp>
#include <weft/view/profile.hpp>
#include <weft/view/progress.hpp>

#include <array>
#include <sstream>
#include <thread>

#include "../io/scratch.hpp"

using namespace weft;

namespace {

std::string print_trace_save_and_load(int worker, const io_tests::Scratch& folder,
                                      const Npz& shared) {
  std::ostringstream text, unsteady;
  const auto path = [&](const char* suffix) { return folder / (std::to_string(worker) + suffix); };
  const PrintScope scope({.precision = worker});
  const Array<float> a = parse_array("[[1.5, -2], [0.25, 4]]") + shared.get("x")(worker);
  text << a << to_literal(a);
  print_grid("a", a, {}, text);
  const Plot plot = Plot("色").heat_map(a).line("μ", flatten(a));
  text << to_string(plot) << to_svg(plot);

  const Context context(std::to_string(worker));
  const Tensor<float> w = param("w", a), y = relu(w);
  const Routine routine = compile(backprop(y));
  {
    const Trace trace(text);
    routine();
  }
  // These show ids or times, which depend on the other threads.
  print_tree(y, {.values = true}, unsteady);
  unsteady << y << to_dot(y) << backprop(y) << explain(routine) << profile(routine, 1);
  Progress("work", 1, {.stream = &unsteady}).step();

  save_npy(path(".npy"), a);
  save_idx(path(".gz"), a);
  save_npz(path(".npz"), {{"a", a}}, {.compressed = true});
  save_checkpoint(path(".safetensors"), forward(y));
  text << load_npy(path(".npy")) << load_idx(path(".gz")) << Npz(path(".npz")).get("a")
       << Safetensors(path(".safetensors")).get("w");
  return text.str();
}

}  // namespace

TEST_CASE("threads print, trace, save and load their own things at once") {
  const io_tests::Scratch folder;
  save_npz(folder / "shared.npz", {{"x", arange(3)}}, {.compressed = true});
  const Npz shared(folder / "shared.npz");
  std::array<std::string, 3> texts;
  {
    std::array<std::jthread, 3> threads;
    for (int i = 0; i < 3; ++i)
      threads[i] =
          std::jthread([&, i] { texts[i] = print_trace_save_and_load(i, folder, shared); });
  }
  for (int i = 0; i < 3; ++i) CHECK(texts[i] == print_trace_save_and_load(i, folder, shared));
  CHECK(texts[0] != texts[1]);
}
