// Lets libzip read an open file from a position of its own. The descriptor's position is shared
// with other threads, and with the children of a fork.
#pragma once
#include "dsl/core/descriptor.hpp"

#include <zip.h>

#include <cstdint>
#include <memory>
#include <string_view>

namespace weft::detail::io {

class ZipInput {
 public:
  /// The file must outlive this.
  explicit ZipInput(const Descriptor& file);
  ZipInput(const ZipInput&) = delete;
  ZipInput& operator=(const ZipInput&) = delete;

  zip_t* archive() const { return archive_.get(); }
  zip_int64_t serve(void* data, zip_uint64_t size, zip_source_cmd_t command);

 private:
  int file_;
  std::int64_t size_, position_ = 0;
  zip_error_t error_{};
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive_{nullptr, &zip_discard};
};

[[noreturn]] void fail_in_zip(std::string_view problem, zip_error_t* error);

}  // namespace weft::detail::io
