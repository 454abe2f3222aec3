// An open file, closed with its owner.
#pragma once
#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

namespace weft::detail {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  static Descriptor for_reading(const std::string& path);
  Descriptor duplicate() const;

  int number() const { return number_; }
  int release() { return std::exchange(number_, -1); }

  struct stat status() const;
  /// A pipe has none.
  std::optional<std::int64_t> size() const;
  /// Fills `bytes`, or throws.
  void read_at(std::int64_t offset, std::span<std::byte> bytes) const;
  /// Enough of the start of a regular file to tell its format.
  std::string first_bytes() const;
  void write(std::span<const std::byte> bytes) const;

 private:
  int number_;
};

/// Throws if the system would take the path for another, or for none.
void check_path(const std::string& path);

}  // namespace weft::detail
