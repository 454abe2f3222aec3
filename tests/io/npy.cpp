#include "scratch.hpp"

#include <complex>

namespace weft::io_tests {
namespace {

void load_any_npy(const std::string& path) { load_npy(path); }

std::string npy(const std::string& dictionary, const std::string& data, char version = 1) {
  const std::string length = bytes_of<std::size_t>({dictionary.size()});
  return "\x93NUMPY"s + version + '\0' + length.substr(0, version == 1 ? 2 : 4) + dictionary + data;
}

std::string dictionary(const std::string& descr, const std::string& shape,
                       const std::string& fortran = "False") {
  std::string text =
      "{'descr': '" + descr + "', 'fortran_order': " + fortran + ", 'shape': " + shape + ", }";
  text.resize(117, ' ');
  return text + '\n';
}

template <class T>
void check_both_ways(const std::string& descr, const std::string& tuple, const Shape& shape,
                     const std::vector<T>& values) {
  CAPTURE(descr);
  const Scratch scratch;
  const std::string bytes = npy(dictionary(descr, tuple), bytes_of(values));
  const Array<T> a = load_npy<T>(scratch.write("a.npy", bytes));
  CHECK(a.shape() == shape);
  CHECK(bytes_of(a.to_vector()) == bytes_of(values));
  save_npy(scratch / "b.npy", a);
  CHECK(scratch.read("b.npy") == bytes);
}

TEST_CASE(".npy files of a scalar, an empty array and a vector are read and written") {
  check_both_ways<float>("<f4", "()", {}, {2.5});
  check_both_ways<float>("<f4", "(0,)", {0}, {});
  check_both_ways<float>("<f4", "(3,)", {3}, {1, 2, 3});
  check_both_ways<float>("<f4", "(2, 0, 3)", {2, 0, 3}, {});
}

TEST_CASE("Every type that NumPy shares with Weft keeps its bits") {
  check_both_ways<std::uint8_t>("|u1", "(2,)", {2}, {1, 255});
  check_both_ways<std::int8_t>("|i1", "(2,)", {2}, {1, -128});
  check_both_ways<std::uint16_t>("<u2", "(2,)", {2}, {1, 65535});
  check_both_ways<std::int16_t>("<i2", "(2,)", {2}, {1, -300});
  check_both_ways<std::uint32_t>("<u4", "(2,)", {2}, {1, ~0U});
  check_both_ways<std::int32_t>("<i4", "(2,)", {2}, {1, -70'000});
  check_both_ways<std::uint64_t>("<u8", "(2,)", {2}, {1, ~0ULL});
  check_both_ways<std::int64_t>("<i8", "(2,)", {2}, {1, -(1LL << 60) - 1});
  check_both_ways<f16>("<f2", "(2,)", {2}, {1, -0.1});
  check_both_ways<double>("<f8", "(2,)", {2}, {1, -0.1});
  check_both_ways<std::complex<float>>("<c8", "(2,)", {2}, {{1, 2}, {3, -4}});
  check_both_ways<std::complex<double>>("<c16", "(2,)", {2}, {{1, 2}, {3, -4}});
}

TEST_CASE("Any byte but 0 in a boolean .npy file is true") {
  const Scratch scratch;
  const std::string header = dictionary("|b1", "(3,)");
  save_npy(scratch / "b", load_npy<bool>(scratch.write("a", npy(header, "\0\1\7"s))));
  CHECK(scratch.read("b") == npy(header, "\0\1\1"s));
}

TEST_CASE("Fortran order and big-endian data load as NumPy's values, in every version") {
  const Scratch scratch;
  for (const char version : {1, 2, 3}) {
    const auto path = scratch.write(
        "a", npy(dictionary(">i2", "(2, 3)", "True"), "\0\1\0\4\0\2\0\5\0\3\1\0"s, version));
    CHECK(load_npy<float>(path).to_vector() == std::vector<float>{1, 2, 3, 4, 5, 256});
    CHECK(load_npy<float>(path).shape() == Shape{2, 3});
    CHECK(load_npy<std::int16_t>(path).packed());
  }
  const auto path = scratch.write("a", npy(dictionary(">c8", "()"), "\x3f\x80\0\0\x40\0\0\0"s));
  CHECK(load_npy<std::complex<float>>(path).item() == std::complex<float>(1, 2));
}

TEST_CASE("A .npy header may be spelled as other writers spell it") {
  const Scratch scratch;
  const std::string text = "{\"shape\":(1L,2L,) ,\n\t\"fortran_order\" : False,'descr':\"u1\"}";
  const Array<int> a = load_npy<int>(scratch.write("a", npy(text, "\7\11")));
  CHECK(a.shape() == Shape{1, 2});
  CHECK(a.to_vector() == std::vector<int>{7, 9});
}

TEST_CASE("Views and expressions are saved as their values, with all axes in memory order") {
  const Scratch scratch;
  const Array<float> a(Shape{"2|3"}, {1, 2, 3, 4, 5, 6});
  const auto saved = [&](const auto& x) {
    save_npy(scratch / "a", x);
    return load_npy(scratch / "a").to_vector();
  };
  CHECK(saved(slice(a, 1, {1, 3})) == std::vector<float>{2, 3, 5, 6});
  CHECK(saved(select(a, 0, 1)) == std::vector<float>{4, 5, 6});
  CHECK(saved(flip(a, {1})) == std::vector<float>{3, 2, 1, 6, 5, 4});
  CHECK(saved(a * 2) == std::vector<float>{2, 4, 6, 8, 10, 12});
  CHECK(load_npy(scratch / "a").shape() == Shape{2, 3});
}

TEST_CASE("Saving a type that NumPy lacks says what to do instead") {
  const Scratch scratch;
  check_says(
      error_of([&] { save_npy(scratch / "a", ones<bf16>({2})); }),
      "NumPy has no bf16 type; convert the array with cast<T>(...), or save it as safetensors");
  CHECK(error_of([&] { save_npy(scratch / "a", ones<i4>({2})); }).ends_with("cast<T>(...)"));
}

TEST_CASE("A foreign or damaged .npy file is refused with its cause") {
  const std::string whole = npy(dictionary("<i2", "(2,)"), "abcd");
  for (std::size_t size = 6; size < whole.size(); ++size)
    check_refused(load_any_npy, whole.substr(0, size), "cut off");
  check_refused(load_any_npy, whole + "e", "more than the 4 bytes");
  check_refused(load_any_npy, "PK\3\4 and so on", "Npz reads");
  check_refused(load_any_npy, npy("{}", "", 4), "version 4.0");
  check_refused(load_any_npy, "\x93NUMPY\2\0\xff\xff\xff\xff"s, "the limit is 65535");
  check_refused(load_any_npy, npy("{'descr': '<f4', 'shape': ()}", "abcd"), "header is damaged");
  check_refused(load_any_npy, npy("{'shape': " + std::string(60'000, '('), ""),
                "header is damaged");
  check_refused(load_any_npy, npy("{'descr': [('x', '<f4')]}", ""), "records");
  check_refused(load_any_npy, npy(dictionary("|O", "(1,)"), "pickle"), "NumPy's \"|O\"");
  check_refused(load_any_npy, npy(dictionary("<f4", "(-1,)"), ""), "header is damaged");
  check_refused(load_any_npy, npy(dictionary("<f4", "(18446744073709551615,)"), ""), "too large");
  check_refused(load_any_npy, npy(dictionary("<f4", "(4294967296, 4294967296)"), ""), "4294967296");
  check_refused(load_any_npy, npy(dictionary("<f4", "(1000000000000000,)"), ""), "cut off");
}

}  // namespace
}  // namespace weft::io_tests
