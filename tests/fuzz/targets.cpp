#include "targets.hpp"

#include <weft/graph/custom.hpp>
#include <weft/io.hpp>
#include <weft/text/literal.hpp>
#include "dsl/core/descriptor.hpp"
#include "dsl/graph/spec_call.hpp"
#include "dsl/lower/lowering.hpp"
#include "dsl/text/interpreter.hpp"
#include "dsl/text/spec_functions.hpp"

#include <sys/mman.h>

#include <sstream>
#include <stdexcept>

namespace weft::fuzz {
namespace {

using namespace std::string_literals;
using detail::NodeRef;
using detail::Type;

/// `read` must accept what was printed, and print it the same again.
template <class Read>
void require_stable(const std::string& printed, Read read) {
  try {
    if (read(printed) == printed) return;
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
  throw std::logic_error("it reads back differently: " + printed);
}

void read_shape(std::string_view input) {
  const auto reprinted = [](std::string_view text) { return to_string(Shape(text)); };
  require_stable(reprinted(input), reprinted);
}

/// A byte that picks the function, the spec, and a line for each operand's shape.
void read_spec(std::string_view input) {
  if (input.empty()) return;
  const auto functions = detail::text::plain_spec_functions();
  const detail::SpecFunction& function =
      functions[static_cast<std::uint8_t>(input[0]) % functions.size()];
  std::istringstream lines(std::string(input.substr(1)));
  std::string spec;
  std::getline(lines, spec);
  detail::Lowering lowering;
  std::vector<detail::Argument> operands;
  for (std::string line; std::getline(lines, line);) {
    const Shape shape(line);
    operands.push_back({detail::placeholder_node("x", Type::f32, &shape, {})});
    lowering.define(*operands.back().node, lowering.temporary(Type::f32, shape));
  }
  const NodeRef result = detail::spec_node_of(function, spec, Type::f32, operands);
  detail::shape_of(result, {});
  lowering.value_of(*result);
}

/// A byte that picks the type, and the literal.
void read_literal(std::string_view input) {
  if (input.empty()) return;
  const auto type = static_cast<Type>(static_cast<std::uint8_t>(input[0]) % detail::type_count);
  const auto reprinted = [type](std::string_view text) {
    return detail::literal_text(detail::parse_literal_node(text, type, {}));
  };
  require_stable(reprinted(input.substr(1)), reprinted);
}

void read_program(std::string_view input) {
  std::ostringstream output;
  detail::text::Interpreter({.may_use_files = false, .max_elements = 512}, output)
      .run("fuzz", input);
}

class FileInMemory {
 public:
  explicit FileInMemory(std::string_view bytes) : file_(memfd_create("fuzz", 0)) {
    file_.write(std::as_bytes(std::span(bytes)));
  }
  std::string path() const { return "/proc/self/fd/" + std::to_string(file_.number()); }

 private:
  detail::Descriptor file_;
};

void read_npy(std::string_view input) { load_npy<double>(FileInMemory(input).path()); }
void read_idx(std::string_view input) { load_idx<double>(FileInMemory(input).path()); }

void read_safetensors(std::string_view input) {
  const Safetensors file(FileInMemory(input).path());
  for (const std::string& name : file.names()) file.get<double>(name);
}

std::string npy_with(const std::string& header, const std::string& data) {
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + data;
}

std::string safetensors_with(const std::string& header, const std::string& data) {
  return static_cast<char>(header.size()) + std::string(7, '\0') + header + data;
}

std::string literal_of(Type type, const std::string& text) {
  return static_cast<char>(type) + text;
}

}  // namespace

std::span<const Target> targets() {
  static const Target all[] = {
      {"shapes", read_shape, {"2,8|rgb=3->4", "b|time=t<=1024", "()"}},
      {"specs",
       read_spec,
       {"\0b|2*y=+2*i,c;i,c->o=>b|y,o\n2|6,3\n3,3->4"s, "\0...ij,jk,kk->...i\n2,2,3\n3,4\n4,4"s,
        "\0..v..|(h,w),2*o+1,_,1;w=>..v..,h,o,0\n2|6,5,2,3\n2"s, "\1o<+k;k=>o\n5\n2",
        "\4r,1^a;r,b=>r,a^b^2\n2,3\n2,4", "\5b (h 1) ... -> h (b ...)\n2,3,4"}},
      {"literals",
       read_literal,
       {literal_of(Type::f16, "b=1|2->2: [|[(1e-3, -inf), (nan, .5,)]|] # note\r\n"),
        literal_of(Type::c32, "[1+2j, -3j]"), literal_of(Type::i64, "2,0: []"),
        literal_of(Type::u4x32, "[0x0123456789abcdef01, true]")}},
      {"programs",
       read_program,
       {"w = [(1, 2), (3, 4)]; x = b=1|2: [|[1, 2]|]\ngrad(relu(w @ x) ** 2 @^ 1, w)",
        R"(a = reshape(arange(6), 2, 3); a +* "ij;kj=>ik" -a ++ "ii=>" <> 3; a @^^ "ij=>j")",
        R"(x = linspace(0, 1, 6); y = einmax("2*o<+k=>o", x, dim("k", 2)); grad(prod(y), x))",
        R"(x = ones(2, 3); contract("ij;ij=>i", "@-", "-?/", x, x); reduce("a b -> a", "mean", x))",
        "x = f16([1, 2, 3]); grad(cumsum(pad(slice(flip(x, 0), 0, 1, 3, 1), 0, 1, 1, 7)), x)",
        "x = full(2, 2, 1j); take(x, 0, [1]); gather(x, 1, [0, 1]); abs(expand(x, 3, 2, 2))",
        "join(0, i4([1]), [2]) & 3 >> 1; stack(0, u64(1), true); uniform([1] ^^ 2); where(0, 1, 2)",
        "x = random_normal(2, 0); argmax(x, 0); logsumexp(permute(x, 1, 0)); explain(mean(x))",
        "x = zeros('2|3->1'); select(unsqueeze(transpose(x), 0), 1, 0)",
        "axis_index(flatten(zeros('2|3->1')), 0)"}},
      {"npy",
       read_npy,
       {npy_with("{'descr': '<f2', 'fortran_order': False, 'shape': (2,), }\n", "abcd"),
        npy_with("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 2)}\n", "abcdefgh")}},
      {"safetensors",
       read_safetensors,
       {safetensors_with(
           R"({"__metadata__":{"k":"v"},"a":{"dtype":"BF16","shape":[2,1],)"
           R"("data_offsets":[1,5]},"b":{"dtype":"BOOL","shape":[],"data_offsets":[0,1]}})",
           "abcde")}},
      {"idx", read_idx, {"\0\0\x0b\2\0\0\0\1\0\0\0\2abcd"s}}};
  return all;
}

}  // namespace weft::fuzz
