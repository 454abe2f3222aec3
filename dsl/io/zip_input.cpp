#include "dsl/io/zip_input.hpp"
#include "dsl/core/file_errors.hpp"
#include "dsl/io/zip_source.hpp"

#include <unistd.h>
#include <zlib.h>

#include <cerrno>

namespace weft::detail::io {

void fail_in_zip(std::string_view problem, zip_error_t* error) {
  const int code = zip_error_code_zip(error), cause = zip_error_code_system(error);
  // Some of libzip's failed allocations set no code.
  const bool lacks_memory = code == ZIP_ER_OK || code == ZIP_ER_MEMORY ||
                            cause == (code == ZIP_ER_ZLIB ? Z_MEM_ERROR : ENOMEM);
  if (lacks_memory) fail_for_memory();
  fail("{}: {}", problem, zip_error_strerror(error));
}

ZipInput::ZipInput(const Descriptor& file) : file_(file.number()), size_(file.status().st_size) {
  zip_error_t error{};
  const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> owner(&error, &zip_error_fini);
  archive_.reset(open_zip_over(*this, ZIP_RDONLY, &error));
  if (!archive_) fail_in_zip("it is cut off or damaged", &error);
}

zip_int64_t ZipInput::serve(void* data, zip_uint64_t size, zip_source_cmd_t command) {
  switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&error_, data, size);
    case ZIP_SOURCE_TELL: return position_;
    case ZIP_SOURCE_OPEN: return position_ = 0;
    case ZIP_SOURCE_STAT: {
      auto* status = static_cast<zip_stat_t*>(data);
      status->size = size_;
      status->valid |= ZIP_STAT_SIZE;
      return sizeof *status;
    }
    case ZIP_SOURCE_SEEK: {
      const auto place = zip_source_seek_compute_offset(position_, size_, data, size, &error_);
      if (place < 0) return -1;
      position_ = place;
      return 0;
    }
    case ZIP_SOURCE_READ: {
      const ssize_t count = TEMP_FAILURE_RETRY(::pread(file_, data, size, position_));
      if (count < 0) zip_error_set(&error_, ZIP_ER_READ, errno);
      if (count > 0) position_ += count;
      return count;
    }
    default: return 0;
  }
}

}  // namespace weft::detail::io
