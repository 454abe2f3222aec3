// The wording of errors about files.
#pragma once
#include "dsl/core/fail.hpp"

#include <string>
#include <string_view>

namespace weft::detail {

/// The file is sound, but the program asks for what can't be done with it.
class Refusal : public Error {
 public:
  using Error::Error;
};

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Refusal(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// Runs `work`, and puts `subject`, a file or a tensor, before the cause in its errors. A refusal
/// also gets the program's line.
template <class Work>
auto naming(std::string_view subject, std::source_location where, Work work) {
  try {
    return work();
  } catch (const Refusal& refusal) {
    refuse("{}{}: {}", line_prefix(where), subject, refusal.what());
  } catch (const Error& error) {
    fail("{}: {}", subject, error.what());
  }
}

template <class Work>
auto naming(std::string_view subject, Work work) {
  return naming(subject, {}, work);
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

}  // namespace weft::detail
