#include <weft/internal/io/atomic_file.hpp>
#include <weft/internal/io/errors.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>
#include <system_error>

namespace weft::detail::io {

AtomicFile::AtomicFile(const std::string& path) {
  check_path(path);
  // Resolving links makes a save replace the file that a link points to, and not the link.
  std::error_code error;
  target_ = std::filesystem::absolute(path, error);
  if (!error) target_ = std::filesystem::weakly_canonical(target_, error);
  if (error == std::errc::not_enough_memory) fail_for_memory();
  if (error) fail("can't create it: {}", error.message());

  struct stat previous{};
  const bool replaces = ::stat(target_.c_str(), &previous) == 0;
  if (replaces && !S_ISREG(previous.st_mode)) fail("can't replace it: it isn't a regular file");

  std::random_device random;
  temporary_ = target_.parent_path() / fmt::format(".weft-{:08x}{:08x}.tmp", random(), random());
  // A private file's successor is never readable by others, even while it is being written.
  const mode_t mode = replaces ? 0600 : 0666;
  descriptor_ =
      Descriptor(::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (descriptor_.number() < 0) fail_to("create it");
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void AtomicFile::commit() {
  // Network file systems report a full disk as late as this.
  if (::close(descriptor_.release()) != 0) fail_to("write it");
  const Descriptor written = Descriptor::for_reading(temporary_);
  // Some file systems have no permissions, so failing to keep them is no reason to lose the data.
  if (struct stat previous{}; ::stat(target_.c_str(), &previous) == 0) {
    ::fchmod(written.number(), previous.st_mode & 0777U);
  }
  if (::fsync(written.number()) != 0) fail_to("write it");
  // Nothing may throw once the file is in place.
  const Descriptor folder(::open(target_.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) fail_to("replace it");
  temporary_.clear();

  // Makes the rename survive a power cut, where folders can be synced. Either file is whole.
  if (folder.number() >= 0) ::fsync(folder.number());
}

}  // namespace weft::detail::io
