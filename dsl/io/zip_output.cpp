#include "dsl/io/zip_output.hpp"
#include "dsl/core/file_errors.hpp"

#include <cerrno>

namespace weft::detail::io {

ZipOutput::ZipOutput(const Descriptor& file) {
  Descriptor own = file.duplicate();
  stream_.reset(::fdopen(own.number(), "wb"));
  if (!stream_) fail_to("create it");
  own.release();
}

zip_int64_t ZipOutput::noted(zip_int64_t result) {
  if (result < 0) zip_error_set(&error_, ZIP_ER_WRITE, errno);
  return result;
}

zip_int64_t ZipOutput::serve(void* data, zip_uint64_t size, zip_source_cmd_t command) {
  switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_STAT: return sizeof(zip_stat_t);
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&error_, data, size);
    case ZIP_SOURCE_WRITE:
      return noted(std::fwrite(data, 1, size, stream_.get()) == size ? zip_int64_t(size) : -1);
    case ZIP_SOURCE_SEEK_WRITE: {
      const auto* seek = static_cast<const zip_source_args_seek_t*>(data);
      return noted(::fseeko(stream_.get(), seek->offset, seek->whence));
    }
    case ZIP_SOURCE_TELL_WRITE: return noted(::ftello(stream_.get()));
    case ZIP_SOURCE_COMMIT_WRITE: return noted(std::fflush(stream_.get()));
    // It reads as an empty file, and its owner discards it if the writing fails.
    default: return 0;
  }
}

}  // namespace weft::detail::io
