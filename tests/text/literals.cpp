#include <weft/text/literal.hpp>
#include "dsl/graph/node.hpp"

#include "support/checks.hpp"

#include <bit>
#include <cmath>
#include <random>

namespace literal_tests {

using namespace checks;
using namespace weft;
using detail::Cell;
using detail::NodeRef;
using detail::Type;

template <class T = float>
std::string reread(std::string_view text) {
  return to_literal(parse_array<T>(text));
}

/// Every NaN becomes one, as its payload isn't printed.
Cell comparable(Type type, const Cell& cell) {
  if (!detail::is_inexact(type)) return cell;
  auto value = convert_cell(compute_type(type), Type::c64, cell).as<std::complex<double>>();
  if (std::isnan(value.real())) value.real(not_a_number);
  if (std::isnan(value.imag())) value.imag(not_a_number);
  return Cell::of(value);
}

bool survives(const NodeRef& array) {
  const NodeRef back = parse_literal_node(literal_text(array), array->type, quantisation_of(array));
  const detail::Stored before = packed_copy(array->value);
  bool same = back->type == array->type && back->shape == array->shape;
  for (std::int64_t i = 0; same && i < before.shape.size(); ++i) {
    same = comparable(array->type, before.read(i)) == comparable(array->type, back->value.read(i));
  }
  return same;
}

Shape random_shape() {
  constexpr std::string_view labels[] = {"", "", "", "rgb", "t_1", "inf", "e3"};
  std::vector<Axis> rows[3];
  for (int rank = pick(0, 4); rank > 0; --rank) {
    rows[pick(0, 2)].push_back({pick(0, 11) == 0 ? 0 : pick(1, 3), labels[pick(0, 6)]});
  }
  return {rows[0], rows[1], rows[2]};
}

NodeRef random_bits(Type type, const Shape& shape) {
  std::mt19937 random(pick(0, 1'000'000));
  // Runs of zeros and ones reach subnormals, infinities and the ends of the integers.
  std::vector<std::uint8_t> bytes(shape.size() * size_of(type));
  for (std::uint8_t& byte : bytes) {
    const std::uint8_t choices[] = {0, 0, 0x7f, 0x80, 0xff, static_cast<std::uint8_t>(random())};
    byte = choices[std::min<std::size_t>(random() % 10, 5)] & (type == Type::boolean ? 1 : 0xff);
  }
  Quantisation quantisation;
  if (is_quantised(type) && pick(0, 3) > 0) {
    quantisation = {static_cast<float>(pick(1, 9999)) / 997, pick(-128, 255)};
  }
  return make_array(type, shape, bytes.data(), shape.size(), quantisation);
}

TEST_CASE("a literal of any type parses back to the same shape and bits") {
  for (std::size_t index = 0; index < detail::type_count; ++index) {
    const auto type = static_cast<Type>(index);
    for_all(60, [&] {
      NodeRef array = random_bits(type, random_shape());
      if (array->shape.rank() > 0 && pick(0, 1) == 1) {
        array = bind_node(flip_node(array, -1), detail::Family::array, type, {});
      }
      demand(survives(array), std::string(facts(type).name) + " " + literal_text(array));
    });
  }
}

TEST_CASE("every 8-bit float, and every power of two of 16 bits, survives its shortest form") {
  std::vector<std::uint8_t> bytes;
  std::vector<std::uint16_t> halves;
  for (unsigned code = 0; code < 256; ++code) {
    bytes.push_back(code);
    for (const unsigned beside : {0U, 1U, 127U}) halves.push_back(code << 7U | beside);
  }
  for (const Type type : {Type::f8e4m3, Type::f8e5m2})
    CHECK(survives(make_array(type, {256}, bytes.data(), 256, {})));
  for (const Type type : {Type::f16, Type::bf16})
    CHECK(survives(make_array(type, {768}, halves.data(), 768, {})));
}

TEST_CASE("reals are printed in their shortest exact form") {
  CHECK(reread("[0.10, 1.0, -0.0, 1e30, 16777217, 1e-45]") ==
        "[0.1, 1, -0, 1e+30, 16777216, 1e-45]");
  CHECK(reread<double>("[0.1, 0.30000000000000004]") == "[0.1, 0.30000000000000004]");
  CHECK(reread<f16>("[0.1, 3.14159, 65504, 0.015625]") == "[0.1, 3.14, 65504, 0.01563]");
  CHECK(reread<f8e4m3>("[448, 0.3, 96]") == "[448, 0.3, 96]");
  CHECK(reread<std::complex<float>>("[1, 2j, 1.5 - 2j, -0-0j]") == "[1+0j, 0+2j, 1.5-2j, -0-0j]");
  CHECK(reread<std::int8_t>("[65, -128, 1e2, 3., 0x7f]") == "[65, -128, 100, 3, 127]");
  CHECK(reread<bool>("[1, False, true]") == "[true, false, true]");
  CHECK(parse_array<qu8>("[0, 1]", {0.5, 3}).to_vector()[1] == 5);
}

TEST_CASE("a number is rounded once, to its own type") {
  CHECK(parse_array<float>("1.00000005960464477540").item() == std::nextafter(1.0F, 2.0F));
  CHECK(parse_array<f16>("1.000488281251").item().bits() == 0x3c01);
  CHECK(parse_array<std::int64_t>("9007199254740993").item() == 9007199254740993);
  CHECK(parse_array<float>("1e-400").item() == 0);
}

TEST_CASE("brackets give the rows, and a shape gives labels and empty axes") {
  const Array<float> a = parse_array("[|[(1, 2), (3, 4), (5, 6)]|]");
  CHECK(shape_text(a) == "1|2->3");
  CHECK(a.to_vector() == Floats{1, 2, 3, 4, 5, 6});
  CHECK(shape_text(parse_array("7")) == "()");
  CHECK(reread("(7)") == "(7,)");
  CHECK(reread("rgb = 3: [1, 0, 0]") == "rgb=3: [1, 0, 0]");
  CHECK(reread("2->1: [[1, 2]]") == "[(1, 2)]");
  CHECK(reread("[[], []]") == "2,0: []");
  CHECK(reread("2, 0, 3: [[], []]") == "2,0,3: []");
  CHECK(reread("[||]") == "0|: []");
  CHECK(reread("(): 4") == "4");
}

TEST_CASE("literals are read as people type them") {
  CHECK(
      reread(
          "\xEF\xBB\xBF# a ] matrix's rows\r\n\r\n[[1e-3,\t+2.,],  # one\r\n [.5, -inf]\r,]\r\n") ==
      "[[0.001, 2], [0.5, -inf]]");
  CHECK(reread("[nan, NaN,\xC2\xA0Infinity, 1E+2]") == "[nan, nan, inf, 100]");
}

TEST_CASE("a bad literal gets a reason and a caret") {
  CHECK(error_of([] { parse_array("[[1, 2], # 行\r\n\t[3]]\r\n"); }) ==
        "literal:2:2: the literal is ragged: this list has 1 item, but the first has 2\n"
        "   [3]]\n"
        "   ^");
  const std::pair<const char*, const char*> cases[] = {
      {"", "1:1: expected a number or a bracket, but the text ends"},
      {"[1, [2]]", "1:5: the literal is ragged: this is a list"},
      {"[[], 2]", "1:6: the literal is ragged: this is a number"},
      {"[1 2]", "1:4: expected a comma, but found '2'"},
      {"[1,, 2]", "1:4: expected a number, but found ','"},
      {"[1.2.3]", "1:2: expected a number, but found '1.2.3'"},
      {"[1, 2", "1:1: this '[' is never closed"},
      {"[1, 2)", "1:6: this ')' doesn't close the '['"},
      {"[|1]", "1:4: expected '|]'"},
      {"[1] 2", "1:5: expected the end of the literal"},
      {"([1], [2])", "1:2: output axes go outside input axes"},
      {"[[1], (2)]", "1:7: expected '['"},
      {"3: [1, 2]", "1:1: the shape is 3, but the values have shape 2"},
      {"2: (1, 2)", "1:1: the shape is 2, but the values have shape 2->"},
      {"2,0: [[]]", "1:1: the shape is 2,0, but the values have shape 1,0"},
      {"[1e39]", "1:2: '1e39' is outside the range of f32"},
      {"[2j]", "1:2: '2j' is complex, but f32 isn't"}};
  for (const auto& pair : cases) CHECK_ERROR(pair.second, parse_array(pair.first));
  CHECK_ERROR("outside the range of u8", parse_array<std::uint8_t>("256"));
  CHECK_ERROR("outside the range of u64", parse_array<std::uint64_t>("18446744073709551616"));
  CHECK_ERROR("outside the range of i4", parse_array<i4>("-9"));
  CHECK_ERROR("outside the range of f16", parse_array<f16>("70000"));
  CHECK_ERROR("outside the range of f8e4m3", parse_array<f8e4m3>("inf"));
  CHECK_ERROR("isn't a whole number", parse_array<int>("1.5"));
  CHECK_ERROR("isn't a whole number", parse_array<int>("nan"));
  CHECK_ERROR("when no scale is given", parse_array<qi8>("0.5"));
}

TEST_CASE("literals past the limits are refused") {
  const auto nested = [](int depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  CHECK(parse_array(nested(64)).shape().rank() == 64);
  CHECK_ERROR("at most 64 axes", parse_array(nested(65)));
  CHECK_ERROR("1:101: brackets nest deeper than the limit of 100", parse_array(nested(100'000)));
  CHECK_ERROR("limit of 64 MiB", parse_array(std::string((64 << 20) + 1, ' ')));
  CHECK_ERROR("isn't UTF-8", parse_array(std::string_view("1\0", 2)));
}

}  // namespace literal_tests
