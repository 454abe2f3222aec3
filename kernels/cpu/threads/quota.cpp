// Finds a container's limit on processor time, as cgroups(7) and proc(5) describe the files.
#include <weft/run/cores.hpp>

#include <sys/stat.h>
#include <boost/algorithm/string/replace.hpp>

#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>

namespace weft::detail {
namespace {

bool lists_cpu_controller(const std::string& list) {
  return ("," + list + ",").find(",cpu,") != std::string::npos;
}

/// From lines such as `3:cpu,cpuacct:/jobs/7`, or `0::/jobs/7` in version 2.
std::optional<std::string> own_cgroup(const std::string& root, bool is_version_2) {
  std::ifstream file(root + "/proc/self/cgroup");
  std::string id, controllers, path;
  while (getline(file, id, ':') && getline(file, controllers, ':') && getline(file, path)) {
    if (is_version_2 ? controllers.empty() : lists_cpu_controller(controllers)) return path;
  }
  return std::nullopt;
}

/// mountinfo writes spaces and backslashes in octal. systemd's names often have backslashes.
std::string unescape_mount_field(std::string field) {
  boost::replace_all(field, "\\040", " ");
  boost::replace_all(field, "\\134", "\\");
  return field;
}

/// With no limit, version 1 has a time of -1, and version 2 has "max".
CpuQuota quota_of_cgroup(const std::filesystem::path& folder, bool is_version_2) {
  double time = 0, period = 0;
  if (is_version_2) {
    std::ifstream(folder / "cpu.max") >> time >> period;
  } else {
    std::ifstream(folder / "cpu.cfs_quota_us") >> time;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  struct stat status{};
  if (time <= 0 || period <= 0 || stat(folder.c_str(), &status) != 0) return {};
  return {time / period, status.st_ino};
}

}  // namespace

CpuQuota read_cpu_quota(const std::string& root) {
  CpuQuota tightest;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  // 37 36 0:33 /jobs /sys/fs/cgroup/cpu rw shared:9 - cgroup cgroup rw,cpu
  for (std::string line; getline(mounts, line);) {
    std::istringstream fields(line);
    std::string skipped, mounted_cgroup, mount_point, type, options;
    fields >> skipped >> skipped >> skipped >> mounted_cgroup >> mount_point;
    while (fields && skipped != "-") fields >> skipped;
    fields >> type >> skipped >> options;
    const bool is_version_2 = type == "cgroup2";
    if (!is_version_2 && !(type == "cgroup" && lists_cpu_controller(options))) continue;

    // A container may see only its own part of the tree.
    const std::filesystem::path below_mount =
        std::filesystem::path(own_cgroup(root, is_version_2).value_or(""))
            .lexically_relative(unescape_mount_field(mounted_cgroup));
    if (below_mount.empty() || *below_mount.begin() == "..") continue;
    std::filesystem::path folder = root + unescape_mount_field(mount_point);
    for (const std::filesystem::path& name : "." / below_mount) {
      const CpuQuota quota = quota_of_cgroup(folder /= name, is_version_2);
      if (quota.cpus < tightest.cpus) tightest = quota;
    }
  }
  return tightest;
}

}  // namespace weft::detail
