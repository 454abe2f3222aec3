#include <weft/text/literal.hpp>
#include "dsl/core/terminal.hpp"
#include "dsl/text/interpreter.hpp"
#include "dsl/text/source.hpp"

#include <algorithm>
#include <sstream>

#include "io/scratch.hpp"
#include "support/checks.hpp"

namespace program_tests {

using namespace weft;
using detail::Type;
using Cases = std::initializer_list<std::pair<std::string, std::string>>;

/// What a program shows, as literals with "; " between them, or its error.
std::string shown(const std::string& program, Type type = Type::f32) {
  std::ostringstream output;
  try {
    detail::text::Interpreter({.type = type, .literals = true}, output).run("p", program);
  } catch (const Error& error) {
    return error.what();
  }
  std::string joined;
  std::istringstream lines(output.str());
  for (std::string line; std::getline(lines, line);) joined += (joined.empty() ? "" : "; ") + line;
  return joined;
}

void check_values(Cases cases) {
  for (const auto& pair : cases) CHECK_MESSAGE(shown(pair.first) == pair.second, pair.first);
}

void check_errors(Cases cases) {
  for (const auto& pair : cases) io_tests::check_says(shown(pair.first), "p:" + pair.second);
}

TEST_CASE("every row of the op table has its name and its symbol in a program") {
  const std::string operands[] = {"[5, 0, 3]", "[2, 7, 3]", "[1, 4, 6]"};
  for (const detail::Op& op : detail::builtin_ops) {
    std::string call = std::string(op.name) + '(';
    for (int i = 0; i < op.arity; ++i) call += operands[i] + ',';
    const std::string value = shown(call + ')');
    CHECK_MESSAGE(value.starts_with('['), value);
    if (!op.symbol.empty())
      CHECK(shown(operands[0] + std::string(op.symbol) + operands[1]) == value);
  }
  check_values({{"a = [5, 0, 3]; b = [2, 7, 3]; a * b; a % b; a -?/ b; a @- b; a <> b; !a; -b",
                 "[10, 0, 9]; [1, 0, 0]; [2, 0, 3]; [2, 0, 3]; [1, 1, 0]; [0, 1, 0]; [-2, -7, -3]"},
                {"6 & 3; 6 >> 1; abs(3 + 4j); maximum(1, 2); 1 == 1; 1 != 1", "2; 3; 5; 2; 1; 0"},
                {"0 ^^^^ 0", "0x5256a7d8fc10ecd4e17eae669c6ca96a"}});
}

TEST_CASE("a program has the running folds, spreads and rotations") {
  check_values(
      {{"x = [3, 1, 4]; cumprod(x); cummax(x); variance([1, 3]); norm = norm([3, 4]); norm",
        "[3, 3, 12]; [3, 3, 4]; 1; 5"},
       {"roll([1, 2, 3], 1); roll([1, 2, 3], -1, 0); sum(eye(2, 3), 0); one_hot(1, 3)",
        "[3, 1, 2]; [2, 3, 1]; [1, 1, 0]; [0, 1, 0]"},
       {"index_add([1, 2], 0, [1, 1], [10, 20])", "[1, 32]"}});
}

TEST_CASE("operators bind as in C++, and powers most tightly") {
  check_values({{"1 + 2 * 3; (1 + 2) * 3; 8 - 4 - 2; 8 / 4 / 2; 1 -1", "7; 9; 2; 1; 0"},
                {"-2 ** 2; (-2) ** 2; 2 ** 3 ** 2; x = 1; 2 ** -x * 4", "-4; 4; 512; 2"},
                {"1 || 0 && 0; 0 = 1 < 0; 3 < 1 @^ 4; 1 + 2 @^ 4; !0 + 1", "1; 1; 1; 4; 2"},
                {"1 | 2 ^ 3 & 1; 8 >> i64(1) + 1", "3; 2"},
                {R"(a = [1, 2]; 1 + a +* "i;i=>" a; a * a ++ "i=>" + 1)", "6; 6"}});
}

TEST_CASE("spec functions have operators and names") {
  const std::string ab = "a = [[1, 2], [3, 4]]; b = [[5, 6], [7, 8]];";
  check_values(
      {{ab + R"(a +* "ij;jk=>ik" b)", "[[19, 22], [43, 50]]"},
       {ab + R"(a @^+ "ij;jk=>ik" b)", "[[9, 10], [11, 12]]"},
       {ab + R"(a +++ "ij;jk=>ik" b)", "[[15, 17], [19, 21]]"},
       {ab + R"(a ++ "ij=>i"; a @^^ 'ij=>j')", "[3, 7]; [3, 4]"},
       {ab + R"(s = "ij,jk,kl"; einsum(s, a, b, a))", "[[85, 126], [193, 286]]"},
       {ab + R"(contract("ij;jk=>ik", "@-", "+", a, b))", "[[6, 7], [8, 9]]"},
       {ab + R"(contract("ij=>i", "*", a); reduce("i j -> j", "mean", a))", "[2, 12]; [2, 3]"},
       {R"(concat("a;b=>a^b", [1], [2, 3]))", "[1, 2, 3]"},
       {R"(repeat("a -> a k", [1, 2], dim("k", 2)))", "[[1, 1], [2, 2]]"},
       {"[(1, 2), (3, 4)] @ [|[1, 0], [1, 1]|]", "[|[1, 3], [3, 7]|]"}});
}

TEST_CASE("a program reduces, moves and makes tensors") {
  const std::string x = "x = r=2,c=3: [[1, 5, 3], [4, 2, 6]];";
  check_values(
      {{x + "sum(x); prod(x, 0, 1); mean(x, 'c'); amax(x, 0); amin(x, [0, 1]); argmax(x); "
            "argmin(x)",
        "21; 720; r=2: [3, 4]; c=3: [4, 5, 6]; 1; 5; 0"},
       {x + "flatten(permute(x, 1, 0)); select(flip(x, -1), 'r', 1); gather(x, 1, [2, 0])",
        "[1, 4, 5, 2, 3, 6]; c=3: [6, 2, 4]; [3, 4]"},
       {"v = arange(1, 5); cumsum(v); slice(v, 0, 1, 4, 2); take(v, 0, [3]); reshape(v, -1, 2)",
        "[1, 3, 6, 10]; [2, 4]; [4]; [[1, 2], [3, 4]]"},
       {"pad([1], 0, 1, 0, 7); stack(1, [1], [2]); join(0, [1], [2]); expand(unsqueeze(1, 0), 2)",
        "[7, 1]; [[1, 2]]; [1, 2]; [1, 1]"},
       {"n = 2; zeros(n); ones('1|2'); full(1, 2, 0.5); linspace(0, 1, 3); shape(transpose((1, "
        "2)))",
        "[0, 0]; [|[1, 1]|]; [[0.5, 0.5]]; [0, 0.5, 1]; 2"},
       {"shape(as_batch(ones(2, 3))); shape(as_batch(ones(2, 3), 2))", "2|3; 2,3|"},
       {"x = random_normal(3); x - x; amax(random_uniform(9)) < 1", "[0, 0, 0]; 1"}});
}

TEST_CASE("a literal takes the type of the tensor that it meets") {
  check_values({{"f64([1]) * 0.1; f64([1]) * [0.1]; i32([7]) / 2; i32([7]) * 0.5; 7 / 2",
                 "[0.1]; [0.1]; [3]; [3.5]; 3.5"},
                {"i64([9007199254740993]) + 1; i32([-1.7]); [true, false] + 1",
                 "[9007199254740994]; [-1]; [2, 1]"},
                {"x = f16(2048); x + 1 + 1; y = x + 1; y + 1; type(y)", "2050; 2048; f16"}});
  CHECK(shown("1 / 3", Type::f64) == "0.3333333333333333");
  CHECK(shown("7 / 2; 7 / 2.0", Type::i32) == "3; 3.5");
}

TEST_CASE("a whole number that meets no tensor keeps its value") {
  check_values({{"x = 123456789; i64(x); type(x); x = 16777216; type(x)", "123456789; f64; f32"},
                {"x = [-123456789, 0.5]; i64(x); i64(123456789 + 2)", "[-123456789, 0]; 123456791"},
                {"i64(full(1, 123456789)); i64(arange(16777216, 16777218))",
                 "[123456789]; [16777216, 16777217]"}});
  CHECK(shown("x = 2049; i32(x)", Type::f16) == "2049");
  CHECK(shown("x = 4096; i32(x * x); i32(x * 1e30)", Type::f32) == "16777216; 2147483647");
  check_errors({{"x = 4097; i64(x * x)", "1:11: an f32 past 2 ** 24 may have lost digits"},
                {"x = [1]; i32(x + 123456789)", "1:10: an f32 past 2 ** 24 may have lost"}});
  check_errors({{"x = 9007199254740993", "1:5: no real type holds '9007199254740993' exactly"}});
}

TEST_CASE("a program's totals, shifts, comparisons and divisions are those of C++") {
  check_values({{"x = u8([200, 200]); x ++ 'i=>'; x +* 'i;i=>' x; type(x ++ 'i=>i'); type(sum(x))",
                 "400; 80000; u8; i64"},
                {"x = bf16(ones(1001)); sum(x > 0); (x > 0) ++ 'i=>'", "1001; 1001"},
                {"i32(-8) >> 1; i32(256) >> 32; f16([0.001]) <= 0.001", "-4; 0; [1]"},
                {"b = i32([0, 2]); where(b, 7 / b, -1)", "[-1, 3]"}});
  io_tests::check_says(shown("i32(7) % 0"), "mod_: an integer is divided by 0");
}

TEST_CASE("= defines, compares or labels, by where it is") {
  check_values(
      {{"x=2; x = x + 1; (x = 3); 3 = x; y = x = 4; y", "1; 1; 0"},
       {"rgb=3: [1, 0, 0]", "rgb=3: [1, 0, 0]"},
       {"x = 0: []; x; y=c=1: [2]; y; z = 1, 2: [[1, 2]]; z", "0: []; c=1: [2]; [[1, 2]]"},
       {"add(1, 2: [1, 2]); neg(1,2: [[1, 2]]); (1,1: [[3]])", "[2, 3]; [[-1, -2]]; [[3]]"},
       {"(1); (1,); ((1, 2)); ((1,), (2,)); ()", "1; (1,); (1, 2); ((1,), (2,)); 0->: []"},
       {"info = 1; nano = 2; info + nano; inf = inf", "3; 1"}});
}

TEST_CASE("a program takes gradients with respect to any variable") {
  check_values(
      {{"x = [1, 2, 3]; h = x * x; y = sum(h * x); grad(y, x); grad(y, h); grad(h, x); y",
        "[3, 12, 27]; [1, 2, 3]; [2, 4, 6]; 36"},
       {"x = [-9, 0, 4]; grad(where(x > 0, sqrt(x), x), x)", "[1, 1, 0.25]"},
       {"x = [1, 2]; v = flip(x, 0); grad(v * v + x, v); grad(v, v); grad(1, x)",
        "[4, 2]; [1, 1]; [0, 0]"},
       {"w = 4; b = 2; l = w * b; g = grad(l, b); w = w - grad(l, w); b = b - g; grad(w * b, w)",
        "-2"},
       {"x = 2; grad(x * stop_gradient(grad(x ** 3, x)), x)", "12"},
       {"x = 2; g = gradient(x ** 4, x); g; h = gradient(g, x); h; gradient(h, x)", "32; 48; 48"},
       {"a = 3; y = a * a; y; x = 2; z = x * y; g = grad(z, a); g; grad(g, x)", "9; 12; 6"},
       {"x = [1, 2]; y = x * x; vjp(y, x, [1, 10]); jvp(sum(y), x, [0, 1])", "[2, 40]; 4"},
       {"x = [1, 2]; shape(jacobian(x * x, x)); sum(hessian(x ** 3, x))", "2->2; 18"},
       {"a = [[4, 0], [0, 2]]; sum(gradient(log_det(a), a)); gradient(top_k(a, 1), a)",
        "0.75; [[1, 0], [0, 1]]"}});
  check_errors({{"x = [1, 2]; jvp(x, x, [1, 2, 3])",
                 "1:13: jvp: the tangent has shape 3, but x has shape 2"},
                {"x = 2; grad(x, x + 1)", "1:18: a gradient is with respect to a variable"},
                {"x = i32(2); grad(x, x)", "1:21: this is i32"}});
}

TEST_CASE("a statement computes only what is new, and its gradients still go all the way") {
  const auto ops_run = [](const std::string& statement, int count) {
    std::ostringstream log;
    const Trace trace(log);
    shown("x = [1, 2]; v = x * 0; " + detail::copies(statement, count));
    return std::ranges::count(log.str(), '\n');
  };
  for (const char* statement :
       {"x = x + 1; x; ", "x = x + 1; sum(x); ", "v = v / 2 + grad(x * x, x); x = x - v / 8; "}) {
    const std::int64_t first = ops_run(statement, 3), second = ops_run(statement, 6);
    CHECK(second > first);
    CHECK(ops_run(statement, 9) - second == second - first);
  }
  check_values(
      {{"x = 3; a = x * x; a; b = a * x; b; grad(b, x); grad(b, a); a; b", "9; 27; 27; 3; 9; 27"},
       {"x = 3; a = x + 1; a; b = a * a; a = 0; b; c = b; b = 1; c + a; grad(c, x)",
        "4; 16; 16; 8"},
       {"x = 8; x = x - grad(x * x, x) / 4; x = x - grad(x * x, x) / 4; x", "2"}});
}

TEST_CASE("programs are read as people type them") {
  CHECK(shown("\xEF\xBB\xBF# it's (a) sum\r\n\r\nx =\t[1e-3,\r\n  2,]  # rows\r\n;;y = add(x,\r\n"
              "\t1,) *\r\n\r\n  2\ry") == "[2.002, 6]");
  CHECK(shown("# nothing\n").empty());
}

TEST_CASE("a program's error has a caret and a reason") {
  CHECK(shown("1\r\nweights = 1; '行'; weight + 1") ==
        "p:2:20: unknown name 'weight'; did you mean 'weights'?\n"
        "  weights = 1; '行'; weight + 1\n"
        "                     ^");
  check_errors({{"rleu(1)", "1:1: unknown function 'rleu'; did you mean 'relu'?"},
                {"relu", "1:1: relu is a function: write relu(x)"},
                {"relu(1, 2)", "1:1: relu takes (x), but has 2 arguments"},
                {"[1, 2] + [1, 2, 3]", "1:8: add: axis 0"},
                {"[[1, 2], [3]]", "1:10: the literal is ragged"},
                {"[1] ++ 'i=>j'", "1:12: spec 'i=>j': result axis j is in no operand"},
                {"[1] ++ 1", "1:8: expected a spec in quotes"},
                {"1 +\n", "1:4: expected a value, but the text ends"},
                {"1 // 2", "1:4: expected a value, but found '/'; a comment starts with #"},
                {"2 − 1", "1:3: expected an operator or the end of the line, but found '−'"},
                {"'a\n'", "1:1: this quote is never closed"},
                {"1 + 'a'", "1:5: expected a tensor, but this gives a string"},
                {"x = 1; x & 1", "1:10: bit_and isn't defined on f32"},
                {"u8([1]) + 256", "1:11: '256' is outside the range of u8"},
                {"sum([1], 4294967296)", "1:10: no shape has axis 4294967296"},
                {"select([1], 0, 0.5)", "1:16: expected a whole number"},
                {"take([1], 0, [1])", "1:1: take: index 1 is outside"}});
}

TEST_CASE("only an unfinished text asks for more") {
  std::ostringstream output;
  detail::text::Interpreter interpreter({}, output);
  for (const char* text : {"1; [1,\n", "1 +\n", "x =\n"}) {
    CHECK_THROWS_AS(interpreter.run("p", text), detail::text::UnfinishedText);
  }
  interpreter.run("p", "x = 2");
  interpreter.run("p", "x * x");
  CHECK(output.str() == "4.\n");
}

TEST_CASE("a program may be long, but not past the limits") {
  using detail::copies;
  CHECK(shown(copies("neg(", 100) + "1" + copies(")", 100)) == "1");
  CHECK(shown("shape(" + copies("-", 3000) + copies("1 ** ", 3000) + "1)") == "()");
  check_errors(
      {{copies("(", 100'000), "1:101: brackets nest deeper than the limit of 100"},
       {copies("!", 100'001) + "1", "1:100001: the program has more than the limit of 100000"},
       {"zeros(65536, 65537)", "1:1: this would have 4295032832 elements"},
       {"expand(1, 65536, 65537)", "1:1: this would have"}});
}

TEST_CASE("a program saves and loads files, in their own types") {
  const io_tests::Scratch scratch;
  const auto at = [&](const char* name) { return '"' + (scratch / name).string() + '"'; };
  CHECK(shown("w = f16([[1, 2]]); save(" + at("a.npy") + ", w * 2); save(" + at("a.safetensors") +
              ", w, 'n.0', i64(7)); save(" + at("a.npz") + ", w)")
            .empty());
  CHECK(to_literal(load_npy<float>(scratch / "a.npy")) == "[[2, 4]]");
  CHECK(Safetensors(scratch / "a.safetensors").type_name("n.0") == "i64");
  save_idx(scratch / "a.gz", parse_array<std::uint8_t>("[123, 2]"));
  check_values(
      {{"x = load(" + at("a.npy") + "); type(x); grad(x * x, x)", "f16; [[4, 8]]"},
       {"load(" + at("a.safetensors") + ", 'n.0'); load(" + at("a.npz") + ")", "7; [[1, 2]]"},
       {"x = load(" + at("a.gz") + "); x; type(x)", "[123, 2]; u8"}});
  io_tests::check_says(shown("load(" + at("a.safetensors") + ")"), "holds 2 tensors; name one");
  io_tests::check_says(shown("load(" + at("none") + ")"), "can't open it");
  io_tests::check_says(shown("save(" + at("b.npz") + ", 1 + 1)"), "this needs a name");
  io_tests::check_says(shown("save(" + at("b.txt") + ", 1)"), "must end in .npy");
}

}  // namespace program_tests
