// A file that takes the place of the one at its path only once it is whole and on the disk.
#pragma once
#include <weft/internal/io/descriptor.hpp>

#include <filesystem>
#include <string>

namespace weft::detail::io {

class AtomicFile {
 public:
  explicit AtomicFile(const std::string& path);
  /// Removes the temporary file, unless it was committed.
  ~AtomicFile();

  const Descriptor& descriptor() const { return descriptor_; }
  /// For a library that writes by name. It may replace the file there.
  const std::filesystem::path& temporary_path() const { return temporary_; }
  void commit();

 private:
  std::filesystem::path target_, temporary_;
  Descriptor descriptor_;
};

}  // namespace weft::detail::io
