// The grammar of literals and programs. It hands each token to a builder, and never goes back on
// one. The text is a Source's plain form, so its brackets pair up and nest within the limit.
#include <weft/core/text.hpp>
#include "dsl/text/program.hpp"
#include "dsl/text/source.hpp"

#include <boost/spirit/home/x3/auxiliary.hpp>
#include <boost/spirit/home/x3/char.hpp>
#include <boost/spirit/home/x3/core.hpp>
#include <boost/spirit/home/x3/directive.hpp>
#include <boost/spirit/home/x3/nonterminal.hpp>
#include <boost/spirit/home/x3/operator.hpp>
#include <boost/spirit/home/x3/string.hpp>

#include <algorithm>
#include <utility>

namespace weft::detail::text {
namespace grammar {
namespace {

namespace x3 = boost::spirit::x3;
using x3::eoi, x3::eps, x3::lexeme, x3::lit, x3::raw, x3::standard::char_;
using Place = Operator::Place;
using B = ProgramBuilder;

template <class Context>
B& builder_of(const Context& context) {
  return x3::get<B>(context);
}

template <class Context>
std::string_view token_of(const Context& context) {
  return {x3::_attr(context).begin(), x3::_attr(context).end()};
}

template <class Context>
std::string_view rest_of(const Context& context) {
  return {x3::_where(context).begin(), x3::_where(context).end()};
}

/// Passes what `parser` matches to a method of the builder.
template <class Builder, class Parser>
constexpr auto on(void (Builder::*method)(std::string_view), Parser parser) {
  return raw[parser]
            [([method](auto& context) { (builder_of(context).*method)(token_of(context)); })];
}

constexpr auto at(void (B::*method)(std::string_view)) { return on(method, eps); }

[[noreturn]] void fail_expecting(std::string_view wanted, std::string_view rest) {
  if (rest.empty()) fail_in(rest, "expected {}, but the text ends", wanted);
  if (rest[0] == '\n') fail_in(rest, "expected {}, but the line ends", wanted);
  const auto in_word = [](char c) { return is_word_character(c) || c == '.' || (c & 0x80) != 0; };
  const std::ptrdiff_t length = std::ranges::find_if_not(rest, in_word) - rest.begin();
  fail_in(rest, "expected {}, but found {}{}", wanted,
          in_quotes(rest.substr(0, std::max<std::ptrdiff_t>(length, 1))),
          rest[0] == '/' ? "; a comment starts with #" : "");
}

constexpr auto expected(std::string_view wanted) {
  return raw[eps][([wanted](auto& context) { fail_expecting(wanted, rest_of(context)); })];
}

/// The longest symbol that starts here, if it is an operator for this place.
struct Symbol : x3::parser<Symbol> {
  using attribute_type = x3::unused_type;
  static constexpr bool has_attribute = false;

  constexpr explicit Symbol(Place wanted) : place(wanted) {}

  template <class Context, class RuleContext, class Attribute>
  bool parse(const char*& next, const char* const& end, const Context& context,
             RuleContext& /*rule*/, Attribute& /*attribute*/) const {
    x3::skip_over(next, end, context);
    const Operator* op = operator_at({next, end}, place == Place::before);
    if (op == nullptr || op->place != place) return false;
    next += op->symbol.size();
    return true;
  }

  Place place;
};

/// Parentheses are an axis if they are empty, or have a comma of their own that is in no shape.
bool opens_axis(std::string_view text) {
  if (!text.starts_with('(')) return false;
  bool comma = text[text.find_first_not_of(' ', 1)] == ')';
  for (std::size_t at = 1, depth = 1; depth > 0; ++at) {
    const char c = text[at];
    if (c == ':' || c == '"' || c == '\'') return false;
    depth += c == '(' || c == '[' ? 1 : c == ')' || c == ']' ? -1 : 0;
    comma = comma || (c == ',' && depth == 1);
  }
  return comma;
}

constexpr auto digit = char_('0', '9');
constexpr auto letter = char_('a', 'z') | char_('A', 'Z') | '_';
constexpr auto word_end = !(letter | digit | '.');
constexpr auto spaces = *lit(' ');
constexpr auto sign = lit('+') | '-';

// Rules keep the types, and so the compile time, small.
constexpr x3::rule<class Magnitude> magnitude{"magnitude"};
constexpr x3::rule<class Scalar> scalar{"scalar"};
constexpr x3::rule<class Word> word{"word"};
constexpr x3::rule<class ShapeText> shape_text{"shape_text"};
constexpr x3::rule<class List> list{"list"};
constexpr x3::rule<class Quoted> quoted{"quoted"};
constexpr x3::rule<class TermRule> term{"term"};
constexpr x3::rule<class FormulaRule> formula{"formula"};

constexpr auto decimal = ((+digit >> -('.' >> *digit)) | ('.' >> +digit)) >>
                         -((lit('e') | 'E') >> -sign >> +digit);
constexpr auto magnitude_def = ("0x" >> +(digit | char_('a', 'f') | char_('A', 'F'))) | decimal |
                               ((lit("inf") | "Inf") >> -lit("inity")) | "INF" | "nan" | "NaN" |
                               "NAN";
constexpr auto scalar_def =
    lexeme[((-sign >> magnitude >> -lit('j')) | "true" | "false" | "True" | "False") >> word_end];
constexpr auto complex_number =
    lexeme[-sign >> magnitude >> spaces >> sign >> spaces >> magnitude >> 'j' >> word_end];
constexpr auto number = on(&B::number, complex_number | scalar);
constexpr auto word_def = +(letter | digit);
constexpr auto name = lexeme[!digit >> word];

// Shape's own parser checks it. The bound keeps a long list of arguments from being scanned anew
// from each.
constexpr auto shape_piece =
    (word >> spaces >> '=' >> spaces) | +digit | ',' | '|' | "->" | +lit(' ');
constexpr auto shape_text_def =
    lexeme[(("()" >> spaces) | x3::repeat(1, 8 * max_rank)[shape_piece]) >> ':'];

constexpr auto closer = lit("|]") | ']' | ')';
constexpr auto list_def = on(&B::open, lit("[|") | '[' | '(') >>
                          *(!closer >> (number | list | expected("a number")) >>
                            (',' | &closer | expected("a comma"))) >>
                          on(&B::close, closer);
constexpr auto values = number | list | expected("a number or a bracket");
constexpr auto whole_literal = -on(&B::shape, shape_text) >> values >>
                               (eoi | expected("the end of the literal"));

constexpr auto unless_it_spans_arguments = [](auto& context) {
  x3::_pass(context) =
      !builder_of(context).in_arguments() || token_of(context).find(", ") == std::string_view::npos;
};
constexpr auto if_axis = [](auto& context) { x3::_pass(context) = opens_axis(rest_of(context)); };
constexpr auto new_lines = *lit('\n');

constexpr auto literal = at(&B::begin_literal) >>
                         ((on(&B::shape, raw[shape_text][unless_it_spans_arguments]) >> new_lines >>
                           values) |
                          on(&B::number, scalar) | ((&lit('[') | raw[eps][if_axis]) >> list)) >>
                         at(&B::end_literal);
constexpr auto quoted_def =
    on(&B::string, lexeme[('"' >> *~char_('"') >> '"') | ('\'' >> *~char_('\'') >> '\'')]);
constexpr auto call = &(name >> '(') >> on(&B::begin_call, name) >> '(' >>
                      *(!lit(')') >> formula >> at(&B::end_argument) >>
                        (',' | &lit(')') | expected("an operator, a comma or ')'"))) >>
                      on(&B::end_parentheses, lit(')'));
constexpr auto group = on(&B::begin_group, lit('(')) >> formula >>
                       (on(&B::end_parentheses, lit(')')) | expected("an operator or ')'"));
// A minus is part of its number, except that -2 ** 2 is -(2 ** 2).
constexpr auto term_def = *(!(scalar >> !lit("**")) >> on(&B::prefix, Symbol(Place::before))) >>
                          (literal | quoted | call | on(&B::name, name) | group |
                           expected("a value"));

constexpr auto spec = quoted | expected("a spec in quotes");
constexpr auto formula_def =
    term >> *((on(&B::infix, Symbol(Place::between)) >> new_lines >> term) |
              (on(&B::infix, Symbol(Place::between_with_spec)) >> spec >> new_lines >> term) |
              (on(&B::infix, Symbol(Place::after_with_spec)) >> spec >> at(&B::end_postfix)));

// `=` also compares, and joins a label to its extent. It defines only where it does neither.
constexpr auto labelled_shape = &lexeme[word >> '=' >> digit] >> shape_text;
constexpr auto definition = !scalar >> !labelled_shape >> &(name >> lexeme['=' >> !lit('=')]) >>
                            on(&B::target, name) >> '=' >> new_lines;
constexpr auto separator = lit(';') | '\n';
constexpr auto statement = at(&B::begin_statement) >> -definition >> formula >>
                           (separator | eoi | expected("an operator or the end of the line")) >>
                           at(&B::end_statement);
constexpr auto whole_program = *(separator | (!eoi >> statement));

BOOST_SPIRIT_DEFINE(magnitude, scalar, word, shape_text, list, quoted, term, formula)

/// The grammar matches everything that it doesn't throw for.
template <class Parser>
ProgramBuilder read(std::string_view plain, const Parser& parser) {
  ProgramBuilder builder;
  const char* next = plain.data();
  const char* const end = next + plain.size();
  x3::phrase_parse(next, end, x3::with<B>(builder)[parser], lit(' '));
  return builder;
}

}  // namespace
}  // namespace grammar

Literal parse_literal(std::string_view plain) {
  return grammar::read(plain, grammar::whole_literal).finish();
}

std::vector<Instruction> parse_program(std::string_view plain) {
  return grammar::read(plain, grammar::whole_program).instructions;
}

}  // namespace weft::detail::text
