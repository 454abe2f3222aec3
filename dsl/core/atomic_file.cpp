#include "dsl/core/atomic_file.hpp"
#include "dsl/core/file_errors.hpp"
#include "dsl/core/temporaries.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <tuple>

namespace weft::detail {
namespace {

constexpr const char* own_descriptors = "/proc/self/fd";

/// Whether there is a file to replace. Throws if it may not be.
bool has_replaceable_file(const std::string& path) {
  struct stat previous{};
  if (::stat(path.c_str(), &previous) != 0) {
    if (errno != ENOENT) fail_to("create it");
    return false;
  }
  if (!S_ISREG(previous.st_mode)) fail("can't replace it: it isn't a regular file");
  // A rename asks only for the folder's permission, and root passes every test of access.
  if ((previous.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0 ||
      (::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0 && errno == EACCES)) {
    refuse("can't replace it: it is write-protected; save to another path, or chmod u+w it");
  }
  return true;
}

/// Where the path's links lead, whether or not a file is there yet.
std::filesystem::path end_of_links(const std::string& path) {
  constexpr int most_links = 40;  // Linux's limit.
  std::error_code error;
  std::filesystem::path end = std::filesystem::absolute(path, error);
  struct stat status{};
  for (int links = 0; !error && ::lstat(end.c_str(), &status) == 0 && S_ISLNK(status.st_mode);) {
    if (++links > most_links) fail("can't create it: its links form a loop");
    end = end.parent_path() / std::filesystem::read_symlink(end, error);
  }
  if (error == std::errc::not_enough_memory) fail_for_memory();
  if (error) fail("can't create it: {}", error.message());
  return end;
}

}  // namespace

AtomicFile::AtomicFile(const std::string& path) {
  check_path(path);
  // A private file's successor is never readable by others, even while it is being written.
  const mode_t mode = has_replaceable_file(path) ? 0600 : 0666;
  target_ = end_of_links(path);
  remove_abandoned_temporaries(target_.parent_path());
  create_unnamed(mode);
  if (descriptor_.number() < 0) create_named(mode);
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void AtomicFile::create_unnamed(mode_t mode) {
  // Only through /proc can any user name the file later.
  if (::access(own_descriptors, X_OK) != 0) return;
  descriptor_ =
      Descriptor(::open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  if (descriptor_.number() >= 0) hold_temporary(descriptor_);
}

void AtomicFile::create_named(mode_t mode) {
  // Another save may take the file for abandoned in the moment before it is held.
  do {
    temporary_ = temporary_in(target_.parent_path());
    descriptor_ =
        Descriptor(::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (descriptor_.number() < 0) fail_to("create it");
    hold_temporary(descriptor_);
  } while (::access(temporary_.c_str(), F_OK) != 0 && errno == ENOENT);
}

void AtomicFile::commit() {
  const int written = descriptor_.number();
  // Some file systems have no owners or permissions, which is no reason to lose the data.
  if (struct stat previous{}; ::stat(target_.c_str(), &previous) == 0) {
    ::fchmod(written, previous.st_mode & 0777U);
    std::ignore = ::fchown(written, -1, previous.st_gid);
    std::ignore = ::fchown(written, previous.st_uid, -1);
  }
  // Network file systems report a full disk as late as this.
  if (::fsync(written) != 0) fail_to("write it");
  // Nothing may throw once the file is in place.
  const Descriptor folder(::open(target_.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  if (temporary_.empty()) {
    // A link can't replace a file, so the file needs a name to be renamed from.
    const std::string unnamed = fmt::format("{}/{}", own_descriptors, written);
    temporary_ = temporary_in(target_.parent_path());
    if (::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      fail_to("create it");
  }
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) fail_to("replace it");
  temporary_.clear();

  // Makes the rename survive a power cut, where folders can be synced. Either file is whole.
  if (folder.number() >= 0) ::fsync(folder.number());
}

}  // namespace weft::detail
