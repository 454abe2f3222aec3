// Lets libzip write into an open file. Given a path, it would make a temporary file of its own,
// which a killed save would leave behind.
#pragma once
#include "dsl/core/descriptor.hpp"

#include <zip.h>

#include <cstdio>
#include <memory>

namespace weft::detail::io {

class ZipOutput {
 public:
  explicit ZipOutput(const Descriptor& file);
  zip_int64_t serve(void* data, zip_uint64_t size, zip_source_cmd_t command);

 private:
  /// Notes `errno` for libzip, if the result is negative.
  zip_int64_t noted(zip_int64_t result);

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_{nullptr, std::fclose};
  zip_error_t error_{};
};

}  // namespace weft::detail::io
