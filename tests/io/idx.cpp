#include "scratch.hpp"

#include <zlib.h>

namespace weft::io_tests {
namespace {

std::string two_by_three() { return "\0\0\x08\2\0\0\0\2\0\0\0\3\1\2\3\4\5\xff"s; }
void load(const std::string& path) { load_idx(path); }

std::string gzipped(std::string_view bytes) {
  const Scratch scratch;
  gzFile file = gzopen((scratch / "a").c_str(), "wb");
  gzfwrite(bytes.data(), 1, bytes.size(), file);
  REQUIRE(gzclose(file) == Z_OK);
  return scratch.read("a");
}

TEST_CASE("An IDX file loads as output axes of the type asked for, gzipped or not") {
  const Scratch scratch;
  for (const std::string& bytes : {two_by_three(), gzipped(two_by_three())}) {
    const Array<float> a = load_idx(scratch.write("a", bytes));
    CHECK(a.shape() == Shape{2, 3});
    CHECK(a.to_vector() == std::vector<float>{1, 2, 3, 4, 5, 255});
  }
}

template <class T>
void check_type(char code, const std::string& element, T value) {
  const Scratch scratch;
  const std::string bytes = "\0\0"s + code + "\1\0\0\0\1"s + element;
  CHECK(load_idx<double>(scratch.write("a", bytes)).item() == value);
  save_idx(scratch / "b", Array<T>(Shape{1}, {value}));
  CHECK(scratch.read("b") == bytes);
}

TEST_CASE("Every IDX element type is read and written big-endian") {
  check_type<std::uint8_t>(0x08, "\xfe", 254);
  check_type<std::int8_t>(0x09, "\xfe", -2);
  check_type<std::int16_t>(0x0b, "\xff\xfe", -2);
  check_type<std::int32_t>(0x0c, "\1\2\3\4", 0x01020304);
  check_type<float>(0x0d, "\x3f\xc0\0\0"s, 1.5F);
  check_type<double>(0x0e, "\xc0\x04\0\0\0\0\0\0"s, -2.5);
}

TEST_CASE("A path that ends in .gz is gzipped, and large gzipped data loads whole") {
  const Scratch scratch;
  const Array<std::int32_t> a = repeated<std::int32_t>({4'500'001}, {1, -2, 3, 4, 5, 6, 70'000});
  save_idx(scratch / "a.gz", a);
  CHECK(scratch.read("a.gz").starts_with("\x1f\x8b"));
  CHECK((load_idx<std::int32_t>(scratch / "a.gz").to_vector() == a.to_vector()));
}

TEST_CASE("An IDX file that is cut off anywhere is refused") {
  for (const std::string& bytes : {two_by_three(), gzipped(two_by_three())}) {
    for (std::size_t size = 4; size < bytes.size(); ++size) {
      check_refused(load, bytes.substr(0, size), "cut off");
    }
  }
}

TEST_CASE("A gzipped file larger than zlib's buffer is refused if only its checksum is cut off") {
  const std::string bytes = gzipped("\0\0\x08\1\0\x10\0\0"s + std::string(1U << 20U, 'x'));
  check_refused(load, bytes.substr(0, bytes.size() - 8), "cut off");
}

TEST_CASE("A foreign or damaged IDX file is refused with its cause") {
  check_refused(load, "", "not an IDX file: it is empty");
  check_refused(load, "<!DOCTYPE html>", "a web page");
  check_refused(load, "\0\0\x0a\0\0"s, "not an IDX file");
  check_refused(load, two_by_three() + "x", "more than the 6 bytes");
  std::string bad_checksum = gzipped(two_by_three());
  bad_checksum[bad_checksum.size() - 6] ^= 1;
  check_refused(load, bad_checksum, "gzip data is damaged");
}

TEST_CASE("An IDX header that claims petabytes is refused before they are allocated") {
  const std::string bytes = "\0\0\x08\2\x10\0\0\0\x10\0\0\0abc"s;
  check_refused(load, bytes, "needs 72057594037927936 bytes of data, but it has 3");
  check_refused(load, gzipped(bytes), "needs 72057594037927936 bytes of data, but it has at most");
  check_refused(load, gzipped("\0\0\x08\1\0\0\0\x09"s + "abc"), "9 bytes of data, but it has 3");
}

TEST_CASE("Saving what IDX can't hold is refused") {
  const Scratch scratch;
  check_says(error_of([&] { save_idx(scratch / "a", ones<std::int64_t>({2})); }), "IDX has no i64");
  check_says(error_of([&] { save_idx(scratch / "a", zeros({0, 1LL << 32})); }), "32 bits");
  CHECK(scratch.file_count() == 0);
}

}  // namespace
}  // namespace weft::io_tests
