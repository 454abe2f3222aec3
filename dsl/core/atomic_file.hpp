// A file that takes the place of the one at its path only once it is whole and on the disk.
#pragma once
#include "dsl/core/descriptor.hpp"

#include <filesystem>
#include <string>

namespace weft::detail {

/// The file has no name while it is written, where the file system allows that, so a kill leaves
/// nothing. Whenever it has a temporary name it is locked, which tells it from a killed save's.
class AtomicFile {
 public:
  /// Removes what killed saves have left in the folder.
  explicit AtomicFile(const std::string& path);
  /// Removes the temporary file, unless it was committed.
  ~AtomicFile();

  const Descriptor& descriptor() const { return descriptor_; }
  void commit();

 private:
  void create_unnamed(mode_t mode);
  void create_named(mode_t mode);

  std::filesystem::path target_, temporary_;
  Descriptor descriptor_;
};

}  // namespace weft::detail
