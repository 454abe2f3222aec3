// Where a routine's time goes: as a table, and as a trace for Chrome's or Perfetto's viewer.
#pragma once
#include <weft/core/formatter.hpp>
#include <weft/io/path.hpp>
#include <weft/run/routine.hpp>

#include <iosfwd>
#include <string>
#include <vector>

namespace weft {

struct KernelProfile {
  /// In seconds from the start of the profile.
  struct Run {
    double start = 0, seconds = 0;
  };

  /// What was fused into it, as `explain` lists it.
  std::string ops;
  /// Of one run.
  double flops = 0, bytes = 0;
  std::vector<Run> runs{};
  /// Of its costliest op: the layer or the context that it was built in, and the user's line.
  std::string layer{}, line{};
  /// That op is part of a gradient.
  bool is_backward = false;

  /// The median.
  double seconds() const;
  double gflops() const;
};

struct Profile {
  /// In the order of `explain`.
  std::vector<KernelProfile> kernels;
};

/// Calls the routine, with all its effects, and times each kernel.
Profile profile(const Routine& routine, int calls = 10);

/// A row for each layer and direction, the costliest first, with its larger kernels below it.
std::string to_string(const Profile& profile);
std::ostream& operator<<(std::ostream& stream, const Profile& profile);

/// JSON in the Trace Event Format, with an event for each run of each kernel.
std::string to_chrome_trace(const Profile& profile);
void save_chrome_trace(const detail::FilePath& path, const Profile& profile);

}  // namespace weft

template <>
struct fmt::formatter<weft::Profile> : weft::detail::ToStringFormatter {};
