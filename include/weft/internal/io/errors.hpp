// The wording of errors about files.
#pragma once
#include <weft/internal/core/fail.hpp>

#include <string>
#include <string_view>

namespace weft::detail::io {

/// Runs `work`, and puts `subject`, a file or a tensor, before the cause in its errors.
template <class Work>
auto naming(std::string_view subject, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    fail("{}: {}", subject, error.what());
  }
}

/// In quotes, escaped and cut short, because the text may come from a damaged file.
std::string excerpt(std::string_view text);
std::string tensor_called(std::string_view name);

/// `can't open it: No such file or directory`, from `errno`.
[[noreturn]] void fail_to(std::string_view action);
/// Where a C library has none, which is no fault of the file.
[[noreturn]] void fail_for_memory();
/// Says that the file isn't `expected`, and what its first bytes suggest that it is.
[[noreturn]] void fail_foreign(std::string_view expected, std::string_view first_bytes);

}  // namespace weft::detail::io
