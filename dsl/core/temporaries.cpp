#include "dsl/core/temporaries.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>
#include <random>
#include <string_view>

namespace weft::detail {
namespace {

bool is_temporary(std::string_view name) {
  constexpr std::string_view start = ".weft-", end = ".tmp";
  constexpr std::size_t digits_end = start.size() + 16;
  return name.starts_with(start) &&
         name.find_first_not_of("0123456789abcdef", start.size()) == digits_end &&
         name.substr(digits_end) == end;
}

void remove_if_abandoned(int folder, const char* name) {
  const Descriptor file(::openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (file.number() >= 0 && ::flock(file.number(), LOCK_SH | LOCK_NB) == 0)
    ::unlinkat(folder, name, 0);
}

}  // namespace

std::filesystem::path temporary_in(const std::filesystem::path& folder) {
  std::random_device random;
  return folder / fmt::format(".weft-{:08x}{:08x}.tmp", random(), random());
}

void hold_temporary(const Descriptor& file) {
  // Where a file system has no locks, nobody can take one to remove the file either.
  while (::flock(file.number(), LOCK_EX) != 0 && errno == EINTR) continue;
}

void remove_abandoned_temporaries(const std::filesystem::path& folder) {
  // Listing a huge folder for every save would make filling it take quadratic time. So after the
  // first save there, a thread lists no more than this many names a save, on average.
  constexpr std::int64_t names_for_each_save = 4096;
  struct HugeFolder {
    std::size_t hash;
    std::int64_t saves_to_skip;
  };
  thread_local std::array<HugeFolder, 61> recent{};
  const std::size_t hash = hash_value(folder);
  HugeFolder& huge = recent[hash % recent.size()];
  if (huge.hash == hash && huge.saves_to_skip-- > 0) return;

  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(folder.c_str()), ::closedir);
  if (!listing) return;
  std::int64_t names = 0;
  for (; const dirent* entry = ::readdir(listing.get()); ++names) {
    if (is_temporary(entry->d_name)) remove_if_abandoned(::dirfd(listing.get()), entry->d_name);
  }
  if (names >= names_for_each_save) huge = {hash, names / names_for_each_save};
}

}  // namespace weft::detail
