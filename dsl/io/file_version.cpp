#include "dsl/io/file_version.hpp"
#include "dsl/core/file_errors.hpp"

#include <chrono>
#include <ctime>
#include <thread>
#include <tuple>

namespace weft::detail::io {
namespace {

auto instant(const timespec& time) { return std::pair(time.tv_sec, time.tv_nsec); }

/// A change of one of these moves a file's time of change, as a write does.
auto attributes_of(const struct stat& status) {
  return std::tuple(status.st_dev, status.st_ino, status.st_nlink, status.st_mode, status.st_uid,
                    status.st_gid);
}

}  // namespace

FileVersion::FileVersion(Descriptor file, std::string path)
    : file_(std::move(file)), path_(std::move(path)), opened_(file_.status()) {}

void FileVersion::wait_for_next_tick() const {
  constexpr std::chrono::microseconds longest_tick(10'000), nap(250);
  for (int naps = 0; naps < longest_tick / nap; ++naps) {
    timespec tick{};
    ::clock_gettime(CLOCK_REALTIME_COARSE, &tick);
    if (instant(tick) != instant(opened_.st_ctim)) return;
    std::this_thread::sleep_for(nap);
  }
}

void FileVersion::require_unchanged() const {
  if (!S_ISREG(opened_.st_mode)) return;
  const struct stat now = file_.status();
  if (now.st_size < opened_.st_size)
    refuse("the file has been cut off since it was opened; open it again");
  // `cp -p` sets the time of modification back, which leaves only the time of change to tell.
  struct stat named{};
  const bool written =
      now.st_size != opened_.st_size || instant(now.st_mtim) != instant(opened_.st_mtim) ||
      (instant(now.st_ctim) != instant(opened_.st_ctim) && ::stat(path_.c_str(), &named) == 0 &&
       attributes_of(named) == attributes_of(opened_));
  if (written) refuse("the file has changed since it was opened; open it again");
}

}  // namespace weft::detail::io
