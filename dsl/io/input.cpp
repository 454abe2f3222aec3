#include "dsl/io/input.hpp"
#include "dsl/core/descriptor.hpp"
#include "dsl/core/file_errors.hpp"

#include <string_view>

namespace weft::detail::io {

std::string Input::read_up_to(std::size_t count) {
  std::string text(count, '\0');
  text.resize(read(std::as_writable_bytes(std::span(text))));
  return text;
}

std::string Input::read_header(std::size_t count) {
  std::string text = read_up_to(count);
  if (text.size() < count) fail("it is cut off in its header");
  return text;
}

FileInput::FileInput(const std::string& path) : version_(Descriptor::for_reading(path), path) {
  Descriptor descriptor = version_.file().duplicate();
  const std::optional<std::int64_t> size = descriptor.size();
  file_.reset(gzdopen(descriptor.number(), "rb"));
  if (!file_) fail_to("open it");
  descriptor.release();
  gzbuffer(file_.get(), 1U << 17U);
  // Deflate spends at least 2 bits on a run, which has at most 258 bytes.
  constexpr std::int64_t best_ratio = 1032, largest_size = std::int64_t{1} << 52U;
  if (gzdirect(file_.get()) != 0) {
    remaining_ = capacity_ = size;
  } else if (size && *size < largest_size) {
    capacity_ = *size * best_ratio;
  }
}

std::int64_t FileInput::read(std::span<std::byte> bytes) {
  const auto count = static_cast<std::int64_t>(gzfread(bytes.data(), 1, bytes.size(), file_.get()));
  version_.require_unchanged();
  int status = Z_OK;
  const std::string_view message = gzerror(file_.get(), &status);
  // zlib puts its own name for the file before the cause.
  const std::string_view cause = message.substr(message.find(' ') + 1);
  if (status == Z_MEM_ERROR) fail_for_memory();
  if (status == Z_BUF_ERROR) fail("it is cut off: its gzip data ends early");
  if (status == Z_DATA_ERROR) fail("its gzip data is damaged: {}", cause);
  if (status != Z_OK) fail("can't read it: {}", cause);
  // Once zlib has seen the end of the file it stops decoding, and would miss a cut-off checksum.
  gzclearerr(file_.get());
  if (remaining_) *remaining_ -= count;
  return count;
}

}  // namespace weft::detail::io
