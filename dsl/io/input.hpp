// Bytes that are read in order: from a file, gzipped or not, or from a member of an archive.
#pragma once
#include "dsl/io/file_version.hpp"

#include <zlib.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace weft::detail::io {

class Input {
 public:
  virtual ~Input() = default;

  /// Returns how many bytes it read, which is fewer than asked for only at the end.
  virtual std::int64_t read(std::span<std::byte> bytes) = 0;
  /// How many bytes are left, if that is certain without reading them.
  virtual std::optional<std::int64_t> remaining() const { return {}; }
  /// The most bytes that it can hold in all, if that is known.
  virtual std::optional<std::int64_t> capacity() const = 0;

  std::string read_up_to(std::size_t count);
  /// Throws if there are fewer.
  std::string read_header(std::size_t count);
};

using GzipHandle = std::unique_ptr<gzFile_s, decltype(&gzclose)>;

class FileInput final : public Input {
 public:
  explicit FileInput(const std::string& path);
  std::int64_t read(std::span<std::byte> bytes) override;
  std::optional<std::int64_t> remaining() const override { return remaining_; }
  std::optional<std::int64_t> capacity() const override { return capacity_; }

 private:
  FileVersion version_;
  GzipHandle file_{nullptr, &gzclose};
  std::optional<std::int64_t> remaining_, capacity_;
};

}  // namespace weft::detail::io
