#include "dsl/core/descriptor.hpp"
#include "dsl/core/file_errors.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace weft::detail {

void check_path(const std::string& path) {
  if (path.empty()) fail("the path is empty");
  if (path.find('\0') != std::string::npos) fail("the path has a null character");
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

Descriptor Descriptor::for_reading(const std::string& path) {
  check_path(path);
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (file.number_ < 0 || ::fstat(file.number_, &status) != 0) fail_to("open it");
  if (S_ISDIR(status.st_mode)) fail("it is a folder, not a file");
  return file;
}

Descriptor Descriptor::duplicate() const {
  Descriptor copy(::fcntl(number_, F_DUPFD_CLOEXEC, 0));
  if (copy.number_ < 0) fail_to("open it");
  return copy;
}

struct stat Descriptor::status() const {
  struct stat status{};
  if (::fstat(number_, &status) != 0) fail_to("read it");
  return status;
}

std::optional<std::int64_t> Descriptor::size() const {
  const struct stat now = status();
  return S_ISREG(now.st_mode) ? std::optional(now.st_size) : std::nullopt;
}

void Descriptor::read_at(std::int64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::pread(number_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_to("read it");
    if (count == 0) fail("it is cut off at byte {}", offset);
    bytes = bytes.subspan(count);
    offset += count;
  }
}

std::string Descriptor::first_bytes() const {
  const std::optional<std::int64_t> total = size();
  if (!total) fail("this format needs a regular file, not a pipe or a device");
  std::string start(std::min<std::int64_t>(*total, 24), '\0');
  read_at(0, std::as_writable_bytes(std::span(start)));
  return start;
}

void Descriptor::write(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(number_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_to("write it");
    bytes = bytes.subspan(count);
  }
}

}  // namespace weft::detail
