// A folder for one test's files, and the means to build and check them byte by byte.
#pragma once
#include <weft/io.hpp>
#include <weft/weft.hpp>

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace weft::io_tests {

using namespace std::string_literals;

class Scratch {
 public:
  Scratch() {
    std::string pattern = std::filesystem::temp_directory_path() / "weft-io-XXXXXX";
    REQUIRE(mkdtemp(pattern.data()) != nullptr);
    folder_ = pattern;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { std::filesystem::remove_all(folder_); }

  std::filesystem::path operator/(std::string_view name) const { return folder_ / name; }
  std::filesystem::path write(std::string_view name, std::string_view bytes) const {
    std::ofstream(folder_ / name, std::ios::binary) << bytes;
    return folder_ / name;
  }
  std::string read(std::string_view name) const {
    return (std::ostringstream() << std::ifstream(folder_ / name, std::ios::binary).rdbuf()).str();
  }
  std::ptrdiff_t file_count() const {
    return std::distance(std::filesystem::directory_iterator(folder_), {});
  }

 private:
  std::filesystem::path folder_;
};

/// Little-endian.
template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <class Work>
std::string error_of(Work work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

inline void check_says(const std::string& message, std::string_view part) {
  CHECK_MESSAGE(message.find(part) != std::string::npos, message, " lacks ", std::string(part));
}

/// Checks that `load` refuses a file of these bytes, naming it and the cause.
template <class Load>
void check_refused(Load load, std::string_view bytes, std::string_view cause) {
  const Scratch scratch;
  const std::string path = scratch.write("damaged", bytes);
  const std::string message = error_of([&] { load(path); });
  check_says(message, path + ": ");
  check_says(message, cause);
}

}  // namespace weft::io_tests
