// Compiled modules on disk, in a folder that processes can share.
#include "dsl/core/atomic_file.hpp"
#include "dsl/core/fail.hpp"
#include "kernels/hip/runtime/compiler.hpp"

#include <fmt/ranges.h>
#include <zlib.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <sstream>

namespace weft::detail::hip {
namespace {

/// Empty if there is to be no cache.
std::filesystem::path cache_folder() {
  if (const char* chosen = std::getenv("WEFT_CACHE_DIR")) return chosen;
  for (const auto& [variable, below] :
       {std::pair("XDG_CACHE_HOME", "weft"), {"HOME", ".cache/weft"}}) {
    const char* folder = std::getenv(variable);
    if (folder != nullptr && *folder == '/') return std::filesystem::path(folder) / below;
  }
  return {};
}

constexpr std::size_t checksum_digits = 8;
constexpr std::string_view module_suffix = ".kernels";

std::string checksum(std::string_view image) {
  return fmt::format("{:08x}",
                     crc32_z(0, reinterpret_cast<const Bytef*>(image.data()), image.size()));
}

/// A file has the whole key, the image's checksum and the image. So neither a clash of names nor
/// damage can give the wrong code.
std::optional<std::string> read_cached(const std::filesystem::path& path, const std::string& key) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string_view text = contents.view();
  if (!text.starts_with(key) || text.size() <= key.size() + checksum_digits) return std::nullopt;
  const std::string_view image = text.substr(key.size() + checksum_digits);
  if (text.substr(key.size(), checksum_digits) != checksum(image)) return std::nullopt;
  std::error_code ignored;
  std::filesystem::last_write_time(path, std::filesystem::file_time_type::clock::now(), ignored);
  return std::string(image);
}

/// By renaming, so that other processes see all of it or none. Gives whether it could.
bool write_cached(const std::filesystem::path& path, const std::string& contents) try {
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  AtomicFile file(path);
  file.descriptor().write(std::as_bytes(std::span(contents)));
  file.commit();
  return true;
} catch (const Error&) {
  return false;
}

/// Other processes may remove files meanwhile, so no failure here is an error.
void remove_least_recent(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  constexpr std::uintmax_t most_bytes = 1'000'000'000;
  std::error_code error;
  std::multimap<fs::file_time_type, fs::path, std::greater<>> newest_first;
  for (fs::directory_iterator file(folder, error), end; file != end; file.increment(error)) {
    if (file->path().extension() == module_suffix)
      newest_first.emplace(file->last_write_time(error), *file);
  }
  std::uintmax_t bytes = 0;
  for (const auto& [time, path] : newest_first) {
    const std::uintmax_t size = fs::file_size(path, error);
    bytes += error ? 0 : size;
    if (bytes > most_bytes) fs::remove(path, error);
  }
}

}  // namespace

std::string image_for(const Target& target, const std::string& source) {
  const std::filesystem::path folder = cache_folder();
  if (folder.empty()) return compile_for(target, source).image;
  const Library& compiler = compiler_for(target).library;
  int major = 0, minor = 0;
  compiler(calls::compiler_version, &major, &minor);
  const std::string key = fmt::format("// {} {}.{}\n// {}\n{}{}", compiler.identity(), major, minor,
                                      fmt::join(options_for(target), " "), source, '\0');
  const std::filesystem::path path =
      folder / fmt::format("{:016x}{}", std::hash<std::string>()(key), module_suffix);
  if (std::optional<std::string> image = read_cached(path, key)) return std::move(*image);
  std::string image = compile_for(target, source).image;
  // A cache that can't be written only costs time.
  if (write_cached(path, key + checksum(image) + image)) remove_least_recent(folder);
  return image;
}

}  // namespace weft::detail::hip
