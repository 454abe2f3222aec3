// A .npy header is a magic string, a version, a length, and the text of a Python dictionary.
#include "dsl/core/file_errors.hpp"
#include "dsl/graph/node.hpp"
#include "dsl/io/npy.hpp"
#include "dsl/io/type_codes.hpp"

#include <fmt/ranges.h>
#include <boost/spirit/home/x3.hpp>

#include <cstring>
#include <optional>

namespace weft::detail::io {
namespace {

namespace x3 = boost::spirit::x3;

constexpr std::string_view magic = "\x93NUMPY";
// The most that version 1 can hold. Only record types need more, and NumPy's own limit is 10,000.
constexpr std::uint32_t max_header_size = 65535;

struct Dictionary {
  std::optional<std::string> descr;
  std::optional<bool> fortran_order;
  std::optional<std::vector<std::uint64_t>> shape;
};

/// The grammar doesn't recurse, so no header can nest deeply.
Dictionary parse_dictionary(std::string_view text) {
  Dictionary found;
  const auto into = [](auto& field) {
    return [&field](auto& context) { field = x3::_attr(context); };
  };
  const auto refuse_records = [] {
    fail("it holds records; save each field as an array of its own");
  };
  const auto key = [](const char* name) {
    return x3::lexeme[('\'' >> x3::lit(name) >> '\'') | ('"' >> x3::lit(name) >> '"')] >> ':';
  };
  const auto string = x3::rule<class String, std::string>() =
      x3::lexeme['\'' >> *~x3::standard::char_('\'') >> '\''] |
      x3::lexeme['"' >> *~x3::standard::char_('"') >> '"'];
  const auto truth = x3::rule<class Truth, bool>() =
      ("True" >> x3::attr(true)) | ("False" >> x3::attr(false));
  // Python 2 wrote long integers with an L.
  const auto tuple = x3::rule<class Tuple, std::vector<std::uint64_t>>() =
      '(' >> *(x3::uint64 >> -x3::lit('L') >> (',' | &x3::lit(')'))) >> ')';
  const auto item = (key("descr") >> (string[into(found.descr)] | x3::lit('[')[refuse_records])) |
                    (key("fortran_order") >> truth[into(found.fortran_order)]) |
                    (key("shape") >> tuple[into(found.shape)]);
  const auto blank = x3::lit(' ') | '\t' | '\r' | '\n';

  auto next = text.begin();
  const bool parsed = x3::phrase_parse(next, text.end(),
                                       '{' >> item % ',' >> -x3::lit(',') >> '}' >> x3::eoi, blank);
  if (!parsed || !found.descr || !found.fortran_order || !found.shape) {
    fail("its header is damaged: expected descr, fortran_order and shape, but found {}",
         excerpt(text.substr(0, text.find_last_not_of(" \n") + 1)));
  }
  return found;
}

std::string read_dictionary_text(Input& input) {
  const std::string start = input.read_up_to(magic.size());
  if (start != magic) fail_foreign("a .npy file", start + input.read_up_to(18));
  const std::string version = input.read_header(2);
  const std::uint8_t major = version[0], minor = version[1];
  if (major < 1 || major > 3 || minor != 0) {
    fail("it has .npy version {}.{}, and Weft reads 1.0, 2.0 and 3.0", major, minor);
  }
  const std::string length = input.read_header(major == 1 ? 2 : 4);
  std::uint32_t size = 0;
  std::memcpy(&size, length.data(), length.size());
  if (size > max_header_size)
    fail("its header claims {} bytes; the limit is {}", size, max_header_size);
  return input.read_header(size);
}

}  // namespace

NpyHeader read_npy_header(Input& input) {
  const Dictionary dictionary = parse_dictionary(read_dictionary_text(input));
  std::string_view code = *dictionary.descr;
  const bool big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  return {*dictionary.descr,
          {numpy_type(code == "?" ? "b1" : code), checked_shape(*dictionary.shape), big_endian,
           *dictionary.fortran_order}};
}

std::string npy_header_for(const NodeRef& array) {
  const Node& node = node_in(array);
  const std::vector<std::int64_t> extents = extents_of(node.value.shape);
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 size_of(node.type) == 1 ? '|' : '<', numpy_code(node.type),
                                 fmt::join(extents, ", "), extents.size() == 1 ? "," : "");
  // Spaces and a newline bring the data to a multiple of 64 bytes, for readers that map it.
  constexpr std::size_t prefix_size = magic.size() + 4, alignment = 64;
  text.append(alignment - 1 - (prefix_size + text.size()) % alignment, ' ').push_back('\n');
  const std::string version_and_length{1, 0, static_cast<char>(text.size()),
                                       static_cast<char>(text.size() >> 8U)};
  return std::string(magic) + version_and_length + text;
}

}  // namespace weft::detail::io
