// Opens a libzip archive over an object that answers libzip's commands.
#pragma once
#include "dsl/core/file_errors.hpp"

#include <zip.h>

#include <cerrno>

namespace weft::detail::io {

/// Null if libzip refuses what it finds there, and then `error` says why.
template <class Source>
zip_t* open_zip_over(Source& source, int flags, zip_error_t* error) {
  const auto callback = [](void* self, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    return static_cast<Source*>(self)->serve(data, size, command);
  };
  zip_source_t* served = zip_source_function_create(callback, &source, nullptr);
  if (served == nullptr) fail_for_memory();
  errno = 0;
  if (zip_t* archive = zip_open_from_source(served, flags, error)) return archive;
  const bool lacks_memory = errno == ENOMEM;
  zip_source_free(served);
  if (lacks_memory) fail_for_memory();
  return nullptr;
}

}  // namespace weft::detail::io
