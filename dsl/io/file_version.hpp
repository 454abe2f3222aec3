// Tells whether an open file has been written to since it was opened.
#pragma once
#include <weft/core/error.hpp>
#include "dsl/core/descriptor.hpp"

#include <sys/stat.h>

#include <string>

namespace weft::detail::io {

class FileVersion {
 public:
  FileVersion(Descriptor file, std::string path);

  const Descriptor& file() const { return file_; }
  /// A file's times advance in ticks of some milliseconds. This waits out the tick of the last
  /// write, if it hasn't ended, so that any later write shows.
  void wait_for_next_tick() const;
  /// Call it after a read. A file that was renamed, removed or saved over is still whole.
  void require_unchanged() const;

  /// Gives what `read` does. If the file has changed, the error says so, whatever `read` met.
  template <class Read>
  auto reading(Read read) const try {
    auto result = read();
    require_unchanged();
    return result;
  } catch (const Error&) {
    require_unchanged();
    throw;
  }

 private:
  Descriptor file_;
  std::string path_;
  struct stat opened_{};
};

}  // namespace weft::detail::io
